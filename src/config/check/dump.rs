//! The rules between the keys of `dump`.

use super::{dump_list, paths, steps};
use crate::config::findings::Findings;
use crate::config::json::Field;
use crate::config::keywords::ExceptionDetail;

const MAX_PATH_BYTES: usize = 512;
const REMOTE_PUNCTUATION: &str = r"-=[];\,./!@#$%^&*()_+{}:?";

/// The kind of dump, which decides what the runtime checks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Exception,
    Watcher,
    Overflow,
    Data,
}

impl Kind {
    /// The `dump` section and its kind, unless it is empty or its scene has been refused.
    fn of<'a>(root: &Field<'a>) -> Option<(Field<'a>, Self)> {
        let dump = root
            .get("dump")
            .filter(|dump| dump.is_object() && !dump.is_empty())?;
        let kind = match dump.get("dump_scene") {
            Some(scene) if scene.text()? == "watcher" => Self::Watcher,
            Some(scene) if ExceptionDetail::WORDS.contains(&scene.text()?) => Self::Exception,
            Some(_) => return None,
            None if dump.get_if("dump_debug", "on").is_some() => Self::Overflow,
            None => Self::Data,
        };
        Some((dump, kind))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Exception => "an exception dump (`dump_scene`)",
            Self::Watcher => "a watcher dump (`dump_scene`)",
            Self::Overflow => "an overflow dump (`dump_debug`)",
            Self::Data => "a model or single-operator dump",
        }
    }

    /// The switches that must be off.
    fn excludes(self) -> &'static [&'static str] {
        match self {
            Self::Exception | Self::Watcher => &["dump_debug", "dump_op_switch"],
            Self::Overflow => &["dump_op_switch"],
            Self::Data => &[],
        }
    }

    fn dumps_something(self, dump: &Field<'_>) -> bool {
        matches!(self, Self::Exception | Self::Overflow)
            || dump.get_filled("dump_list").is_some()
            || dump.get_if("dump_op_switch", "on").is_some()
            || dump.get("dump_kernel_data").is_some()
    }
}

pub(super) fn check(root: &Field<'_>, findings: &mut Findings) {
    let Some((dump, kind)) = Kind::of(root) else {
        return;
    };
    for switch in kind
        .excludes()
        .iter()
        .filter_map(|key| dump.get_if(key, "on"))
    {
        findings.refuse(
            &switch.place,
            format_args!("found \"on\"; expected \"off\" in {}", kind.name()),
        );
    }
    if kind != Kind::Exception {
        check_path(&dump, kind, findings);
    }
    match kind {
        Kind::Watcher | Kind::Data => check_selection(&dump, kind, findings),
        Kind::Exception | Kind::Overflow => {
            let unused = ["dump_list", "dump_step", "dump_stats"].map(|key| dump.get(key));
            for field in unused
                .into_iter()
                .flatten()
                .filter(|field| !field.is_empty())
            {
                let message = format!(
                    "belongs to a model or single-operator dump, which cannot be combined with {}",
                    kind.name()
                );
                findings.suspect(&field.place, message);
            }
        }
    }
    if !kind.dumps_something(&dump) {
        let remedy = match kind {
            Kind::Watcher => "add an entry with `watcher_nodes` to `dump_list`",
            _ => "add an entry to `dump_list`, or set `dump_op_switch` to \"on\"",
        };
        findings.suspect(&dump.place, format_args!("this dumps nothing; {remedy}"));
    }
}

/// Whether data is written while all goes well, which costs time.
pub(super) fn slows_the_device(root: &Field<'_>) -> bool {
    Kind::of(root)
        .is_some_and(|(dump, kind)| kind != Kind::Exception && kind.dumps_something(&dump))
}

/// `dump_path`, if the runtime needs it to exist on this machine.
pub(in crate::config) fn local_directory<'a>(root: &Field<'a>) -> Option<Field<'a>> {
    let (dump, kind) = Kind::of(root)?;
    let path = dump.get("dump_path")?;
    (kind != Kind::Exception && paths::remote_directory(path.text()?).is_none()).then_some(path)
}

fn check_path(dump: &Field<'_>, kind: Kind, findings: &mut Findings) {
    let Some(field) = dump.get("dump_path") else {
        let message = format!("missing; {} needs the directory to write to", kind.name());
        return findings.refuse(&dump.place.missing("dump_path"), message);
    };
    let Some(path) = field.text() else {
        return;
    };
    let found = field.value;
    if !(1..=MAX_PATH_BYTES).contains(&path.len()) {
        let message = format!(
            "found {found}; expected 1 to {MAX_PATH_BYTES} bytes, not {}",
            path.len()
        );
        findings.refuse(&field.place, message);
    }
    let allowed = |c: char| c.is_ascii_alphanumeric() || REMOTE_PUNCTUATION.contains(c);
    if let Some(c) =
        paths::remote_directory(path).and_then(|path| path.chars().find(|&c| !allowed(c)))
    {
        let message = format!(
            "found {c:?} in {found}; a remote path takes only ASCII letters, digits and \
             {REMOTE_PUNCTUATION}"
        );
        findings.refuse(&field.place, message);
    }
}

fn check_selection(dump: &Field<'_>, kind: Kind, findings: &mut Findings) {
    if let Some(field) = dump.get("dump_step")
        && let Some(Err(expected)) = field.text().map(steps::tidy)
    {
        findings.refuse(
            &field.place,
            format_args!("found {}; expected {expected}", field.value),
        );
    }
    if let Some(stats) = dump.get("dump_stats") {
        if stats.is_empty() {
            findings.refuse(
                &stats.place,
                format_args!("found {}; expected at least one statistic", stats.value),
            );
        }
        if dump.get_if("dump_data", "stats").is_none() {
            findings.refuse(
                &stats.place,
                "needs `dump_data` to be \"stats\"; a \"tensor\" dump has no statistics",
            );
        }
    }
    if kind == Kind::Watcher
        && let Some(mode) = dump
            .get("dump_mode")
            .filter(|mode| matches!(mode.text(), Some("input" | "all")))
    {
        let message = format!(
            "found {}; expected \"output\" in {}",
            mode.value,
            kind.name()
        );
        findings.refuse(&mode.place, message);
    }
    dump_list::check(dump, kind, findings);
}
