//! Data buffers and datasets, which only point at things (MDL-11).

use crate::driver::types::*;
use crate::sim::host::{Id, Outcome, State};

#[derive(Clone, Copy)]
pub struct DataBuffer {
    pub(super) address: usize,
    pub(super) len: usize,
}

#[derive(Default)]
pub struct Dataset {
    pub(super) buffers: Vec<Id>,
    /// A gear was set through it, which switches the size check off (MDL-8).
    pub(super) has_batch: bool,
}

impl State {
    pub fn aclCreateDataBuffer(&mut self, address: *mut c_void, len: usize) -> Outcome<Id> {
        let (id, address) = (Id::fresh(), address.addr());
        self.data_buffers.insert(id, DataBuffer { address, len });
        Ok(id)
    }

    pub fn aclUpdateDataBuffer(&mut self, id: Id, address: *mut c_void, len: usize) -> Outcome {
        let address = address.addr();
        *self.data_buffer(id)? = DataBuffer { address, len };
        Ok(())
    }

    pub fn aclDestroyDataBuffer(&mut self, id: Id) -> Outcome {
        self.data_buffer(id)?;
        self.data_buffers.remove(&id);
        Ok(())
    }

    pub fn aclmdlCreateDataset(&mut self) -> Outcome<Id> {
        let id = Id::fresh();
        self.datasets.insert(id, Dataset::default());
        Ok(id)
    }

    pub fn aclmdlDestroyDataset(&mut self, id: Id) -> Outcome {
        self.dataset(id)?;
        self.datasets.remove(&id);
        Ok(())
    }

    pub fn aclmdlAddDatasetBuffer(&mut self, id: Id, buffer: Id) -> Outcome {
        self.data_buffer(buffer)?;
        self.dataset(id)?.buffers.push(buffer);
        Ok(())
    }

    pub(super) fn data_buffer(&mut self, id: Id) -> Outcome<&mut DataBuffer> {
        self.host_object(|state| &mut state.data_buffers, id, "MDL-11", "data buffer")
    }

    pub(super) fn dataset(&mut self, id: Id) -> Outcome<&mut Dataset> {
        self.host_object(|state| &mut state.datasets, id, "MDL-11", "dataset")
    }
}
