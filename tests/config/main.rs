//! `acl.json`: building, reading, refusing and handing over.

mod builder;
mod corpus;
mod documented;
mod golden;
mod limits;
mod properties;
mod refusals;
mod repairs;
mod support;
mod warnings;
