//! Allocating and freeing, and finding the allocation behind an address.

use std::collections::{BTreeMap, VecDeque};

use super::{Block, Place};
use crate::driver::codes;
use crate::driver::types::*;
use crate::sim::host::{Call, Id, IdMap, Out, Outcome, Refusal, State, required};

/// Memory that died with its device is kept, poisoned, up to these bounds. Using it is then a
/// reported violation and not a crash.
const MAX_DEAD_BLOCKS: usize = 256;
const MAX_DEAD_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Memory {
    pub blocks: IdMap<Block>,
    by_address: BTreeMap<usize, Id>,
    dead: VecDeque<(Id, usize)>,
}

/// A range of one block.
#[derive(Clone, Copy)]
pub struct Span {
    pub block: Id,
    pub offset: usize,
    pub len: usize,
    pub place: Place,
    pub device: usize,
}

impl Span {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.block == other.block
            && self.offset < other.offset + other.len
            && other.offset < self.offset + self.len
    }
}

impl Memory {
    pub fn live(&self) -> impl Iterator<Item = &Block> {
        self.blocks.values().filter(|block| !block.dead)
    }

    /// The real bytes of `span`, unless it has been freed.
    pub fn readable(&self, span: &Span) -> Option<*const u8> {
        let block = self.blocks.get(&span.block).filter(|block| !block.dead)?;
        Some(block.bytes(span.offset, span.len)?.cast_const())
    }

    /// Like `readable`, for bytes that the caller is about to write.
    pub fn writable(&mut self, span: &Span) -> Option<*mut u8> {
        let block = self
            .blocks
            .get_mut(&span.block)
            .filter(|block| !block.dead)?;
        block.version += 1;
        block.written = true;
        block.bytes(span.offset, span.len)
    }

    fn remove(&mut self, id: Id) -> Option<Block> {
        let block = self.blocks.remove(&id)?;
        self.by_address.remove(&block.address.addr());
        Some(block)
    }
}

impl State {
    pub fn aclrtMalloc(
        &mut self,
        address: Out<*mut c_void>,
        size: usize,
        policy: aclrtMemMallocPolicy,
    ) -> Outcome {
        let address = required(address)?;
        // The low bits are one of nine policies. Higher ones ask for a kind of memory.
        if policy & 0xFF > 8 {
            self.violate("MEM-3", format!("{policy:#x} is not one allocation policy"));
        }
        address.write(self.allocate(size, Place::Device)?);
        Ok(())
    }

    pub fn aclrtMallocHost(&mut self, address: Out<*mut c_void>, size: usize) -> Outcome {
        required(address)?.write(self.allocate(size, Place::Pinned)?);
        Ok(())
    }

    pub fn aclrtFree(&mut self, address: *mut c_void) -> Outcome {
        self.free(address, Place::Device, "MEM-7")
    }

    pub fn aclrtFreeHost(&mut self, address: *mut c_void) -> Outcome {
        // Unlike `aclrtFree`, it looks for a context, with the side effects of that.
        self.context_or_default();
        self.free(address, Place::Pinned, "MEM-7")
    }

    pub fn allocate(&mut self, size: usize, place: Place) -> Outcome<*mut c_void> {
        if size == 0 {
            return Err(self.refuse("MEM-3", codes::INVALID_PARAM, "the size is 0"));
        }
        let overflow = || Refusal::new(codes::INVALID_PARAM, "the size overflows");
        let charge = self.charge(size, place).ok_or_else(overflow)?;
        let (_, device) = self.current_context()?;
        let (capacity, on_chip) = (self.settings.memory, self.on_chip());
        let taken = self.pool(device, place)?;
        let block = (charge <= capacity - *taken).then(|| Block::new(size, place, device, on_chip));
        let Some(block) = block.flatten() else {
            let text = format!("there is no room for {size} bytes of {place}");
            return Err(Refusal::new(codes::RT_MEMORY_ALLOCATION, text));
        };
        *taken += charge;
        let (id, address) = (Id::fresh(), block.address);
        self.memory.by_address.insert(address.addr(), id);
        self.memory.blocks.insert(id, block);
        Ok(address.cast())
    }

    /// The `len` bytes at `address`, or `None` for host memory that the runtime did not allocate.
    /// Running past the end of an allocation breaks `rule`.
    pub fn locate(
        &mut self,
        address: usize,
        len: usize,
        rule: &'static str,
    ) -> Outcome<Option<Span>> {
        let nearest = self.memory.by_address.range(..=address).next_back();
        let found = nearest.and_then(|(start, id)| {
            let (offset, block) = (address - start, self.memory.blocks.get(id)?);
            (offset < block.len).then_some((*id, offset, block))
        });
        let (rule, detail) = match found {
            None if !Block::is_device_address(address) => return Ok(None),
            None => (
                "MEM-7",
                format!("{address:#x} is not in live device memory"),
            ),
            Some((.., block)) if block.dead => (
                "MEM-2",
                format!(
                    "the {} at {address:#x} ended when its device closed",
                    block.place
                ),
            ),
            Some((_, offset, block)) if len > block.len - offset => (
                rule,
                format!(
                    "{len} bytes at offset {offset} overrun an allocation of {}",
                    block.len
                ),
            ),
            Some((block, offset, &Block { place, device, .. })) => {
                return Ok(Some(Span {
                    block,
                    offset,
                    len,
                    place,
                    device,
                }));
            }
        };
        Err(self.refuse(rule, codes::RT_PARAM_INVALID, detail))
    }

    pub(super) fn kill_memory_of(&mut self, index: usize) {
        let memory = &mut self.memory;
        for (&id, block) in &mut memory.blocks {
            if block.device == index && !block.dead {
                block.kill();
                memory.dead.push_back((id, block.len));
            }
        }
        let mut bytes: usize = memory.dead.iter().map(|(_, len)| len).sum();
        while memory.dead.len() > MAX_DEAD_BLOCKS || bytes > MAX_DEAD_BYTES {
            let Some((id, len)) = memory.dead.pop_front() else {
                break;
            };
            memory.remove(id);
            bytes -= len;
        }
        if let Ok(device) = self.device(index) {
            (device.memory_taken, device.pinned_taken) = (0, 0);
        }
    }

    /// Frees at once. Freeing under queued work breaks `rule`.
    fn free(&mut self, address: *mut c_void, place: Place, rule: &'static str) -> Outcome {
        if address.is_null() {
            return Err(self.refuse("MEM-7", codes::INVALID_PARAM, "the address is null"));
        }
        let span = self.locate(address.addr(), 1, "MEM-7")?;
        let span = span.filter(|span| span.offset == 0 && span.place == place);
        let Some(block) = span.and_then(|span| self.memory.remove(span.block)) else {
            let detail = format!("{address:p} is not the start of live {place}");
            return Err(self.refuse("MEM-7", codes::RT_PARAM_INVALID, detail));
        };
        if let Some(stream) = block.users.any() {
            self.violate(
                rule,
                format!("{place} is freed while work on stream {stream} may still use it"),
            );
        }
        let charge = self.charge(block.len, place).unwrap_or_default();
        *self.pool(block.device, place)? -= charge;
        Ok(())
    }

    fn charge(&self, size: usize, place: Place) -> Option<usize> {
        match place {
            Place::Device => self.chip.padded(size),
            Place::Pinned => Some(size),
        }
    }

    /// The bytes taken from the pool that `place` draws on.
    fn pool(&mut self, device: usize, place: Place) -> Outcome<&mut usize> {
        let own_pool = place == Place::Pinned && !self.on_chip();
        let device = self.device(device)?;
        Ok(if own_pool {
            &mut device.pinned_taken
        } else {
            &mut device.memory_taken
        })
    }
}

impl Call<'_> {
    pub fn aclrtFreeWithDevSync(&mut self, address: *mut c_void) -> Outcome {
        if !address.is_null() {
            self.aclrtSynchronizeDevice()?;
        }
        self.free(address, Place::Device, "MEM-8")
    }
}
