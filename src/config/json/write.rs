//! From a tree to strict JSON that the runtime's reader takes.

use super::limits::{Depth, MAX_BYTES, SIZE_LIMIT};
use super::tree::{Json, Node};
use crate::config::findings::{Findings, Place};

/// Indenting multiplies the size by less than 50, so up to here it cannot break the size limit.
const INDENT_UP_TO: usize = MAX_BYTES / 50;

/// The same tree always gives the same text.
pub(in crate::config) fn write(root: &Node, findings: &mut Findings) -> Option<String> {
    let mut style = Style::default();
    let mut json = style.render(&root.value);
    if Depth::default().exceeded_in(&json).is_some() {
        style.escape_brackets = true;
        json = style.render(&root.value);
    }
    if json.len() > MAX_BYTES {
        let message = format!(
            "as strict JSON it takes {} bytes, over {SIZE_LIMIT}",
            json.len()
        );
        findings.refuse(&Place::default(), message);
        return None;
    }
    if json.len() <= INDENT_UP_TO {
        style.indent = true;
        json = style.render(&root.value);
    }
    Some(json)
}

pub(in crate::config) fn compact(value: &Json) -> String {
    Style::default().render(value)
}

#[derive(Clone, Copy, Default)]
struct Style {
    indent: bool,
    /// The runtime counts brackets inside strings as nesting, unless they are escaped.
    escape_brackets: bool,
}

impl Style {
    fn render(self, value: &Json) -> String {
        let mut out = String::new();
        self.value(value, 0, &mut out);
        out
    }

    fn value(self, value: &Json, level: usize, out: &mut String) {
        match value {
            Json::Null => out.push_str("null"),
            Json::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
            Json::Number(number) => out.push_str(number),
            Json::Text(text) => self.string(text, out),
            Json::Path(path) => self.string(&path.to_string_lossy(), out),
            Json::List(items) => {
                let entries = items.iter().map(|item| (None, item));
                self.container(['[', ']'], entries, level, out);
            }
            Json::Object(members) => {
                let entries = members.iter().map(|(key, member)| (Some(key), member));
                self.container(['{', '}'], entries, level, out);
            }
        }
    }

    fn container<'a>(
        self,
        [open, close]: [char; 2],
        entries: impl Iterator<Item = (Option<&'a String>, &'a Node)>,
        level: usize,
        out: &mut String,
    ) {
        out.push(open);
        let mut entries = entries.peekable();
        while let Some((key, node)) = entries.next() {
            self.new_line(level + 1, out);
            if let Some(key) = key {
                self.string(key, out);
                out.push_str(if self.indent { ": " } else { ":" });
            }
            self.value(&node.value, level + 1, out);
            match entries.peek() {
                Some(_) => out.push(','),
                None => self.new_line(level, out),
            }
        }
        out.push(close);
    }

    fn new_line(self, level: usize, out: &mut String) {
        if self.indent {
            out.push('\n');
            out.extend(std::iter::repeat_n("  ", level));
        }
    }

    fn string(self, text: &str, out: &mut String) {
        let quoted = serde_json::Value::from(text).to_string();
        if self.escape_brackets {
            out.push_str(&quoted.replace('{', "\\u007b").replace('[', "\\u005b"));
        } else {
            out.push_str(&quoted);
        }
    }
}
