//! The bytes of a record, and the functions that read them.

use std::sync::Arc;

use crate::driver::codes;
use crate::driver::types::*;
use crate::sim::host::{ModelId, NumberMap, Out, Outcome, State, required, required_pointer};
use crate::sim::model::{Compiled, Operator};

/// Five words: a checksum, then these. The rest of a record is zeros.
pub(super) struct Record {
    pub model: u32,
    /// Its key in [`Names`].
    pub index: u64,
    pub start: u64,
    pub end: u64,
}

impl Record {
    pub fn encode(&self, size: usize, bytes: &mut Vec<u8>) {
        let end = bytes.len() + size;
        let words = [
            self.checksum(),
            self.model.into(),
            self.index,
            self.start,
            self.end,
        ];
        bytes.extend_from_slice(bytemuck::bytes_of(&words));
        bytes.resize(end, 0);
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let [checksum, model, index, start, end]: [u64; 5] =
            bytemuck::try_pod_read_unaligned(bytes.get(..40)?).ok()?;
        let record = Self {
            model: model.try_into().ok()?,
            index,
            start,
            end,
        };
        (record.checksum() == checksum).then_some(record)
    }

    fn checksum(&self) -> u64 {
        let words = [self.model.into(), self.index, self.start, self.end];
        words.iter().fold(1, |sum: u64, word| {
            (sum ^ word).wrapping_mul(0x0100_0000_01B3).rotate_left(29)
        })
    }
}

/// The names and types of written records. Each can be read once (PROF-16).
#[derive(Default)]
pub(super) struct Names {
    entries: NumberMap<u64, Entry>,
    last_index: u64,
}

struct Entry {
    stand_in: Arc<Compiled>,
    operator: usize,
    name_unread: bool,
    type_unread: bool,
}

#[derive(Clone, Copy)]
enum Text {
    Name,
    Type,
}

impl Names {
    pub fn add(&mut self, stand_in: Arc<Compiled>, operator: usize) -> u64 {
        self.last_index += 1;
        let entry = Entry {
            stand_in,
            operator,
            name_unread: true,
            type_unread: true,
        };
        self.entries.insert(self.last_index, entry);
        self.last_index
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    fn get(&self, index: u64, text: Text) -> Option<&[u8]> {
        let entry = self.entries.get(&index)?;
        let Operator { name, kind, .. } = entry.stand_in.operators.get(entry.operator)?;
        match text {
            Text::Name => entry.name_unread.then_some(name),
            Text::Type => entry.type_unread.then_some(kind),
        }
    }

    fn erase(&mut self, index: u64, text: Text) {
        let Some(entry) = self.entries.get_mut(&index) else {
            return;
        };
        match text {
            Text::Name => entry.name_unread = false,
            Text::Type => entry.type_unread = false,
        }
        if !entry.name_unread && !entry.type_unread {
            self.entries.remove(&index);
        }
    }
}

/// For each function here, `records` must be null or readable for `size` bytes, and `text` null or
/// writable for `len` bytes.
impl State {
    pub fn aclprofGetOpDescSize(&mut self, size: Out<usize>) -> Outcome {
        required(size)?.write(self.record_size());
        Ok(())
    }

    pub unsafe fn aclprofGetOpNum(
        &mut self,
        records: *const c_void,
        size: usize,
        count: Out<u32>,
    ) -> Outcome {
        let count = required(count)?;
        // SAFETY: the caller vouches for the buffer.
        unsafe { self.find_record(records, size, 0) }?;
        count.write((size / self.record_size()) as u32);
        Ok(())
    }

    pub unsafe fn aclprofGetOpTypeLen(
        &mut self,
        records: *const c_void,
        size: usize,
        index: u32,
        len: Out<usize>,
    ) -> Outcome {
        // SAFETY: the caller vouches for the buffer.
        let record = unsafe { self.record(records, size, index) }?;
        required(len)?.write(self.text_len(&record, Text::Type)? + 1);
        Ok(())
    }

    pub unsafe fn aclprofGetOpNameLen(
        &mut self,
        records: *const c_void,
        size: usize,
        index: u32,
        len: Out<usize>,
    ) -> Outcome {
        // SAFETY: the caller vouches for the buffer.
        let record = unsafe { self.record(records, size, index) }?;
        required(len)?.write(self.text_len(&record, Text::Name)? + 1);
        Ok(())
    }

    pub unsafe fn aclprofGetOpType(
        &mut self,
        records: *const c_void,
        size: usize,
        index: u32,
        text: *mut c_char,
        len: usize,
    ) -> Outcome {
        // SAFETY: the caller vouches for both buffers.
        unsafe {
            self.record(records, size, index)
                .and_then(|it| self.take_text(&it, Text::Type, text, len))
        }
    }

    pub unsafe fn aclprofGetOpName(
        &mut self,
        records: *const c_void,
        size: usize,
        index: u32,
        text: *mut c_char,
        len: usize,
    ) -> Outcome {
        // SAFETY: the caller vouches for both buffers.
        unsafe {
            self.record(records, size, index)
                .and_then(|it| self.take_text(&it, Text::Name, text, len))
        }
    }

    pub unsafe fn aclprofGetOpStart(
        &mut self,
        records: *const c_void,
        size: usize,
        index: u32,
    ) -> Outcome<u64> {
        // SAFETY: the caller vouches for the buffer.
        unsafe { self.record(records, size, index) }.map(|it| it.start)
    }

    pub unsafe fn aclprofGetOpEnd(
        &mut self,
        records: *const c_void,
        size: usize,
        index: u32,
    ) -> Outcome<u64> {
        // SAFETY: the caller vouches for the buffer.
        unsafe { self.record(records, size, index) }.map(|it| it.end)
    }

    pub unsafe fn aclprofGetOpDuration(
        &mut self,
        records: *const c_void,
        size: usize,
        index: u32,
    ) -> Outcome<u64> {
        // SAFETY: the caller vouches for the buffer.
        unsafe { self.record(records, size, index) }.map(|it| it.end.saturating_sub(it.start))
    }

    pub unsafe fn aclprofGetModelId(
        &mut self,
        records: *const c_void,
        size: usize,
        index: u32,
    ) -> Outcome<ModelId> {
        // SAFETY: the caller vouches for the buffer.
        unsafe { self.record(records, size, index) }.map(|it| ModelId(it.model))
    }

    /// The size for 8.1 is not known. It differs here, to catch a program that does not ask.
    pub(super) fn record_size(&self) -> usize {
        if self.is_8_1() { 64 } else { 80 }
    }

    unsafe fn record(
        &mut self,
        records: *const c_void,
        size: usize,
        index: u32,
    ) -> Outcome<Record> {
        // SAFETY: the caller vouches for the buffer.
        let record = unsafe { self.find_record(records, size, index) }?;
        record.ok_or_else(|| {
            self.refuse(
                "PROF-14",
                codes::INVALID_PARAM,
                format!("the buffer has no record {index}"),
            )
        })
    }

    /// Checks every record in the buffer, as the vendor does on each call (PROF-19).
    unsafe fn find_record(
        &mut self,
        records: *const c_void,
        size: usize,
        index: u32,
    ) -> Outcome<Option<Record>> {
        required_pointer(records)?;
        if !size.is_multiple_of(self.record_size()) || u32::try_from(size).is_err() {
            let detail = format!("{size} bytes are not whole records under 4 GiB");
            return Err(self.refuse("PROF-14", codes::INVALID_PARAM, detail));
        }
        if !records.addr().is_multiple_of(8) {
            self.violate("PROF-14", "the records are not aligned to 8 bytes");
        }
        // SAFETY: the pointer is not null, and the caller vouches for `size` bytes.
        let bytes = unsafe { std::slice::from_raw_parts(records.cast(), size) };
        let mut found = None;
        for (at, bytes) in bytes.chunks_exact(self.record_size()).enumerate() {
            let Some(record) = Record::decode(bytes) else {
                return Err(self.refuse(
                    "PROF-15",
                    codes::INVALID_PARAM,
                    "a record's checksum is wrong",
                ));
            };
            if at == index as usize {
                found = Some(record);
            }
        }
        Ok(found)
    }

    fn text_len(&mut self, record: &Record, text: Text) -> Outcome<usize> {
        let len = self.profiler.names.get(record.index, text).map(<[u8]>::len);
        len.ok_or_else(|| {
            self.refuse(
                "PROF-16",
                codes::INVALID_PARAM,
                "this text of the record has been read already",
            )
        })
    }

    /// The NUL goes in the last of the `len` bytes, and not after the text (PROF-17).
    unsafe fn take_text(
        &mut self,
        record: &Record,
        text: Text,
        to: *mut c_char,
        len: usize,
    ) -> Outcome {
        required_pointer(to)?;
        let needed = self.text_len(record, text)? + 1;
        if len != needed {
            let refusal = self.refuse(
                "PROF-17",
                codes::INVALID_PARAM,
                format!("the size is {len} and not {needed}"),
            );
            if len == 0 || len < needed - 1 {
                return Err(refusal);
            }
        }
        let bytes = self
            .profiler
            .names
            .get(record.index, text)
            .unwrap_or_default();
        // SAFETY: the caller vouches for `len` bytes, which is at least 1 and at least the text.
        unsafe {
            to.copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len());
            to.add(len - 1).write(0);
        }
        self.profiler.names.erase(record.index, text);
        Ok(())
    }
}
