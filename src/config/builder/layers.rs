//! Which operators of a model are dumped.

use std::marker::PhantomData;

use crate::config::json::{Json, Node};
use crate::config::state::{Filtered, NamesModel, OneModel, Unset};

/// The operators that a [`DataDump`](super::DataDump) covers: all of them, unless narrowed.
///
/// `M` records whether a model is named, and `F` whether operators are skipped or given by range.
///
/// ```
/// use ascend_typestate::Config;
/// use ascend_typestate::config::{DataDump, Layers, Operand};
///
/// let layers = Layers::of_model("ResNet-50")
///     .range("conv1", "pool5")
///     .skip_type("Conv2D", [Operand::Input(1)]);
/// let dump = DataDump::new("output").operator_level().model(layers);
/// assert!(Config::builder().dump(dump).build()?.to_json().contains("input1"));
/// # Ok::<(), ascend_typestate::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Layers<M = Unset, F = Unset> {
    pub(super) entry: Node,
    chosen: PhantomData<(M, F)>,
}

/// One input or output of an operator, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// The input with this index.
    Input(u32),
    /// The output with this index.
    Output(u32),
}

impl Layers {
    /// In the model with this name: its file's name less the extension, or the name inside it.
    #[doc(alias = "model_name")]
    pub fn of_model(name: impl Into<String>) -> Layers<OneModel> {
        Layers::of(Node::default().with("model_name", Json::text(name)))
    }

    /// In every model.
    pub fn of_all_models() -> Self {
        Self::of(Node::default())
    }
}

impl<M, F> Layers<M, F> {
    /// Only the operators with these names: at least one.
    #[doc(alias = "layer")]
    pub fn only(self, operators: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::of(self.entry.with("layer", Json::texts(operators)))
    }

    /// Adds the operators from `first` to `last`.
    #[doc(alias = "opname_range")]
    pub fn range(self, first: impl Into<String>, last: impl Into<String>) -> Layers<M, Filtered>
    where
        M: NamesModel,
    {
        let range = Node::default()
            .with("begin", Json::text(first))
            .with("end", Json::text(last));
        self.filter("opname_range", range)
    }

    /// Skips these operands of every operator of a type, or all of them if none is given. Up to 100
    /// types can be skipped.
    #[doc(alias = "optype_blacklist")]
    pub fn skip_type(
        self,
        operator_type: impl Into<String>,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Layers<M, Filtered> {
        self.filter("optype_blacklist", skipped(operator_type.into(), operands))
    }

    /// As [`skip_type`](Self::skip_type), for the one operator with this name.
    #[doc(alias = "opname_blacklist")]
    pub fn skip_operator(
        self,
        name: impl Into<String>,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Layers<M, Filtered> {
        self.filter("opname_blacklist", skipped(name.into(), operands))
    }

    fn filter(mut self, key: &str, filter: Node) -> Layers<M, Filtered> {
        self.entry.push(key, filter);
        Layers::of(self.entry)
    }

    fn of(entry: Node) -> Self {
        let chosen = PhantomData;
        Self { entry, chosen }
    }
}

fn skipped(name: String, operands: impl IntoIterator<Item = Operand>) -> Node {
    let mut skipped = Node::default().with("name", Json::Text(name));
    for operand in operands {
        let position = match operand {
            Operand::Input(index) => format!("input{index}"),
            Operand::Output(index) => format!("output{index}"),
        };
        skipped.push("pos", Json::Text(position).into());
    }
    skipped
}
