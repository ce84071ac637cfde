//! Each hot operation through the crate, and the same work as raw C calls.

use std::ffi::c_void;
use std::hint::black_box;
use std::path::Path;
use std::ptr::null_mut;

use ascend_typestate::{Bound, Result};

type Handle = *mut c_void;

/// One row of the table. Each side repeats its operation the given number of times.
pub struct Case {
    pub name: &'static str,
    pub safe: fn(Bound<'_>, u64) -> Result<()>,
    pub raw: fn(&Raw, u64),
}

pub const CASES: &[Case] = &[
    Case {
        name: "queued copy",
        safe: queued_copy,
        raw: |c, n| repeat(n, || c.copy()),
    },
    Case {
        name: "scope with one copy",
        safe: scope,
        raw: |c, n| repeat(n, || c.copy() | c.wait()),
    },
    Case {
        name: "submit and wait, one copy",
        safe: submit,
        raw: |c, n| repeat(n, || c.copy() | c.wait()),
    },
    Case {
        name: "take_over",
        safe: take_over,
        raw: |c, n| repeat(n, || c.order()),
    },
    Case {
        name: "queued model run",
        safe: model_run,
        raw: |c, n| repeat(n, || c.run()),
    },
    Case {
        name: "stream, 10 alive",
        safe: stream::<10>,
        raw: |c, n| repeat(n, || c.stream()),
    },
    Case {
        name: "stream, 10,000 alive",
        safe: stream::<10_000>,
        raw: |c, n| repeat(n, || c.stream()),
    },
    Case {
        name: "buffer, 10 alive",
        safe: buffer::<10>,
        raw: |c, n| repeat(n, || c.buffer()),
    },
    Case {
        name: "buffer, 10,000 alive",
        safe: buffer::<10_000>,
        raw: |c, n| repeat(n, || c.buffer()),
    },
];

pub fn queued_copy(bound: Bound<'_>, times: u64) -> Result<()> {
    let (input, mut x) = (bound.alloc_pinned::<f32>(16)?, bound.alloc_zeroed(16)?);
    bound.create_stream()?.scope(|s| {
        let mut x = s.lend(&mut x);
        // Once these have escaped, any C call might change them, so every copy repeats each check.
        let (s, x, input) = black_box((s, &mut x, &input));
        (0..times).try_for_each(|_| s.upload(x, input))
    })
}

pub fn scope(bound: Bound<'_>, times: u64) -> Result<()> {
    let (mut stream, x, mut output) = (
        bound.create_stream()?,
        bound.alloc_zeroed::<f32>(16)?,
        bound.alloc_pinned(16)?,
    );
    (0..times)
        .try_for_each(|_| black_box(&mut stream).scope(|s| s.download(&mut output, &s.share(&x))))
}

fn submit(bound: Bound<'_>, times: u64) -> Result<()> {
    let mut stream = bound.create_stream()?;
    let mut buffers = (
        bound.alloc_pinned::<f32>(16)?.into_owned(),
        bound.alloc_zeroed(16)?.into_owned(),
    );
    for _ in 0..times {
        (stream, buffers) = stream
            .submit(buffers, |s, (input, x)| s.upload(&mut s.lend(x), input))
            .wait()?;
    }
    Ok(())
}

fn take_over(bound: Bound<'_>, times: u64) -> Result<()> {
    let ([mut first, mut second], mut x) =
        (bound.create_streams()?, bound.alloc_zeroed::<f32>(16)?);
    first.scope(|a| {
        let x = a.lend(&mut x);
        second.scope(|b| {
            (0..times / 2)
                .try_fold(x, |x, _| a.take_over(b, b.take_over(a, black_box(x))?))
                .map(drop)
        })
    })
}

fn model_run(bound: Bound<'_>, times: u64) -> Result<()> {
    let mut model = bound.load_model("any.om")?;
    let (x, mut y) = (model.alloc_input::<f32>(0)?, model.alloc_output::<f32>(0)?);
    bound.create_stream()?.scope(|s| {
        let (mut model, x, mut y) = (s.lend_model(&mut model), s.share(&x), s.lend(&mut y));
        (0..times).try_for_each(|_| s.execute(black_box(&mut model), &[&x], &mut [&mut y]))
    })
}

fn stream<const ALIVE: usize>(bound: Bound<'_>, times: u64) -> Result<()> {
    let _alive = (0..ALIVE)
        .map(|_| bound.create_stream())
        .collect::<Result<Vec<_>>>()?;
    (0..times).try_for_each(|_| bound.create_stream().map(drop))
}

fn buffer<const ALIVE: usize>(bound: Bound<'_>, times: u64) -> Result<()> {
    let _alive = (0..ALIVE)
        .map(|_| bound.alloc_zeroed::<f32>(16))
        .collect::<Result<Vec<_>>>()?;
    (0..times).try_for_each(|_| bound.alloc_zeroed::<f32>(16).map(drop))
}

fn repeat(times: u64, calls: impl Fn() -> i32) {
    (0..times).for_each(|_| assert_eq!(calls(), 0));
}

/// The do-nothing library's functions, with the vendor's signatures. They follow no pointer but an
/// output, and none is given a bad one, which is why these types are safe to call.
pub struct Raw {
    memcpy_async: extern "C" fn(Handle, usize, Handle, usize, u32, Handle) -> i32,
    synchronize: extern "C" fn(Handle) -> i32,
    record: extern "C" fn(Handle, Handle) -> i32,
    wait_event: extern "C" fn(Handle, Handle) -> i32,
    update: extern "C" fn(Handle, Handle, usize) -> i32,
    execute: extern "C" fn(u32, Handle, Handle, Handle) -> i32,
    create_stream: extern "C" fn(&mut Handle) -> i32,
    destroy_stream: extern "C" fn(Handle) -> i32,
    malloc: extern "C" fn(&mut Handle, usize, u32) -> i32,
    memset: extern "C" fn(Handle, usize, i32, usize) -> i32,
    free: extern "C" fn(Handle) -> i32,
    any: Handle,
    _library: libloading::Library,
}

impl Raw {
    pub fn load(directory: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the library is `do_nothing.c`, and it stays loaded while the pointers are kept.
        unsafe {
            let library = libloading::Library::new(directory.join("libascendcl.so"))?;
            Ok(Self {
                memcpy_async: *library.get(b"aclrtMemcpyAsync")?,
                synchronize: *library.get(b"aclrtSynchronizeStream")?,
                record: *library.get(b"aclrtRecordEvent")?,
                wait_event: *library.get(b"aclrtStreamWaitEvent")?,
                update: *library.get(b"aclUpdateDataBuffer")?,
                execute: *library.get(b"aclmdlExecuteAsync")?,
                create_stream: *library.get(b"aclrtCreateStream")?,
                destroy_stream: *library.get(b"aclrtDestroyStream")?,
                malloc: *library.get(b"aclrtMalloc")?,
                memset: *library.get(b"aclrtMemset")?,
                free: *library.get(b"aclrtFree")?,
                any: null_mut(),
                _library: library,
            })
        }
    }

    fn copy(&self) -> i32 {
        (self.memcpy_async)(self.any, 64, self.any, 64, 1, self.any)
    }

    fn wait(&self) -> i32 {
        (self.synchronize)(self.any)
    }

    fn order(&self) -> i32 {
        (self.record)(self.any, self.any) | (self.wait_event)(self.any, self.any)
    }

    fn run(&self) -> i32 {
        let update = || (self.update)(self.any, self.any, 64);
        update() | update() | (self.execute)(1, self.any, self.any, self.any)
    }

    fn stream(&self) -> i32 {
        let mut stream = null_mut();
        (self.create_stream)(&mut stream)
            | (self.synchronize)(stream)
            | (self.destroy_stream)(stream)
    }

    fn buffer(&self) -> i32 {
        let mut address = null_mut();
        (self.malloc)(&mut address, 64, 0)
            | (self.memset)(address, 64, 0, 64)
            | (self.free)(address)
    }
}
