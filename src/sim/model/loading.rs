//! Loading and unloading.

use std::collections::HashMap;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Compiled;
use crate::driver::codes;
use crate::driver::types::*;
use crate::sim::host::{Id, Out, Outcome, Refusal, State, required};
use crate::sim::runtime::{Owner, Place};
use crate::sim::work::Point;

/// The size of an `.om` file's header.
const HEADER_BYTES: usize = 256;

/// The registered stand-ins.
#[derive(Default)]
pub struct Catalog {
    by_path: HashMap<PathBuf, Arc<Compiled>>,
    by_bytes: HashMap<Vec<u8>, Arc<Compiled>>,
    /// Ids start at 1 and are never reused.
    last_id: u32,
}

impl Catalog {
    pub fn add_path(&mut self, path: &Path, model: Arc<Compiled>) -> Option<Arc<Compiled>> {
        self.by_path.insert(absolute(path), model)
    }

    pub fn add_bytes(&mut self, bytes: Vec<u8>, model: Arc<Compiled>) -> Option<Arc<Compiled>> {
        self.by_bytes.insert(bytes, model)
    }

    fn find_path(&self, path: &Path) -> Outcome<Arc<Compiled>> {
        if let Some(model) = self.by_path.get(&absolute(path)) {
            return Ok(model.clone());
        }
        let unreadable = || {
            Refusal::new(
                codes::GE_EXEC_MODEL_PATH_INVALID,
                format!("{path:?} is missing, empty or unreadable"),
            )
        };
        let file = path
            .metadata()
            .ok()
            .filter(|it| it.is_file() && it.len() > 0);
        let len = file.ok_or_else(unreadable)?.len();
        if self.by_bytes.keys().all(|bytes| bytes.len() as u64 != len) {
            return Err(not_a_model());
        }
        let bytes = std::fs::read(path).map_err(|_| unreadable())?;
        self.by_bytes.get(&bytes).cloned().ok_or_else(not_a_model)
    }

    fn find_bytes(&self, bytes: &[u8]) -> Outcome<Arc<Compiled>> {
        self.by_bytes
            .get(bytes)
            .cloned()
            .ok_or_else(|| match bytes.len() {
                ..HEADER_BYTES => Refusal::new(
                    codes::INVALID_PARAM,
                    "the bytes are shorter than a model's header",
                ),
                _ => not_a_model(),
            })
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// The vendor's answer to a truncated file, and to one that is no model at all.
fn not_a_model() -> Refusal {
    let text = "the model is truncated or invalid: no stand-in is registered for it";
    Refusal::new(codes::GE_EXEC_MODEL_DATA_SIZE_INVALID, text)
}

pub struct Model {
    pub(super) stand_in: Arc<Compiled>,
    pub(super) context: Id,
    pub device: usize,
    /// The runtime's allocation that it was loaded from.
    source: Option<Id>,
    /// Whether its first run, and so every run, is blocking (MDL-6).
    pub(super) blocking: Option<bool>,
    /// The stream that it made for blocking runs.
    pub(super) own_stream: Option<Id>,
    pub(super) last_run: Option<Point>,
    /// A thread is inside a call that runs it.
    pub(super) executing: bool,
    pub(super) batch: Option<u64>,
}

impl State {
    pub fn aclmdlLoadFromFile(&mut self, path: Option<&CStr>, id: Out<u32>) -> Outcome {
        let (path, id) = (required(path)?, required(id)?);
        let stand_in = self
            .catalog
            .find_path(Path::new(OsStr::from_bytes(path.to_bytes())))?;
        id.write(self.load(stand_in, None)?);
        Ok(())
    }

    /// # Safety
    ///
    /// An address that the simulator did not hand out is valid for `size` bytes.
    pub unsafe fn aclmdlLoadFromMem(
        &mut self,
        address: *const c_void,
        size: usize,
        id: Out<u32>,
    ) -> Outcome {
        if address.is_null() || size == 0 {
            return Err(self.refuse("MDL-2", codes::INVALID_PARAM, "the model's buffer is empty"));
        }
        let id = required(id)?;
        let span = self.locate(address.addr(), size, "MDL-2")?;
        if span.is_some_and(|span| span.place == Place::Device) != self.on_chip() {
            let detail =
                "a model is loaded from host memory on a host, and from device memory on the chip";
            return Err(self.refuse("MDL-2", codes::INVALID_PARAM, detail));
        }
        // SAFETY: it is host-visible memory that `locate` has checked, or the caller vouches for
        // it.
        let bytes = unsafe { std::slice::from_raw_parts(address.cast(), size) };
        let stand_in = self.catalog.find_bytes(bytes)?;
        id.write(self.load(stand_in, span.map(|span| span.block))?);
        Ok(())
    }

    pub fn aclmdlUnload(&mut self, id: u32) -> Outcome {
        self.expect_model_context(id)?;
        if self.run_in_flight(id).is_some() {
            self.violate(
                "MDL-16",
                format!("model {id} is unloaded while a run may be using it"),
            );
        }
        if self
            .model(id)?
            .source
            .is_some_and(|block| !self.memory.blocks.contains_key(&block))
        {
            self.violate(
                "MDL-2",
                format!("the bytes of model {id} were freed before it was unloaded"),
            );
        }
        self.remove_model(id);
        Ok(())
    }

    /// The model's context ends (CTX-6). That is the only way to be rid of a model whose run was
    /// abandoned, since unloading would free what the run may still use.
    pub fn delete_model_with_context(&mut self, id: u32) {
        let stream = self
            .run_in_flight(id)
            .and_then(|run| self.streams.get(&run.stream));
        if !stream.is_some_and(|it| matches!(it.owner, Owner::Nobody | Owner::Model)) {
            self.violate(
                "MDL-1",
                format!("a context ends before its model {id} is unloaded"),
            );
        }
        self.remove_model(id);
    }

    pub(super) fn model(&mut self, id: u32) -> Outcome<&mut Model> {
        let code = codes::GE_EXEC_MODEL_ID_INVALID;
        if !self.models.contains_key(&id) {
            self.violate("MDL-16", format!("model {id} is not loaded"));
        }
        self.models
            .get_mut(&id)
            .ok_or_else(|| Refusal::new(code, "the model is not loaded"))
    }

    pub(super) fn expect_model_context(&mut self, id: u32) -> Outcome {
        let context = self.model(id)?.context;
        if context == self.current_context()?.0 {
            return Ok(());
        }
        let detail = format!("model {id} was loaded in another context");
        Err(self.refuse("MDL-1", codes::RT_MODEL_CONTEXT, detail))
    }

    /// The model's last run, unless the host knows that it is over.
    pub(super) fn run_in_flight(&self, id: u32) -> Option<Point> {
        self.models
            .get(&id)?
            .last_run
            .filter(|&run| !self.is_confirmed(run))
    }

    fn load(&mut self, stand_in: Arc<Compiled>, source: Option<Id>) -> Outcome<u32> {
        let (context, device) = self.current_context()?;
        self.health(context, device)?;
        self.take_streams(device, 1)?;
        let id = self.catalog.last_id.wrapping_add(1);
        self.catalog.last_id = id;
        self.context(context)?.models.insert(id);
        let model = Model {
            stand_in,
            context,
            device,
            source,
            blocking: None,
            own_stream: None,
            last_run: None,
            executing: false,
            batch: None,
        };
        self.models.insert(id, model);
        Ok(id)
    }

    fn remove_model(&mut self, id: u32) {
        let Some(model) = self.models.remove(&id) else {
            return;
        };
        if self.profiler.is_subscribed(id) {
            self.violate(
                "PROF-7",
                format!("model {id} ends while subscribed, so it can never be unsubscribed"),
            );
        }
        if let Some(stream) = model.own_stream {
            self.remove_stream(stream);
        }
        self.return_streams(model.device, 1);
        if let Ok(context) = self.context(model.context) {
            context.models.remove(&id);
        }
    }
}
