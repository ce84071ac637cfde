use std::thread;
use std::time::Duration;

use ascend_typestate::{
    Context, Device, DeviceBuffer, ErrorKind, Result, Runtime, Stream, StreamOptions,
};

use super::{context, ramp};

pub fn the_machine_describes_itself(acl: &Runtime) -> Result<()> {
    assert!(acl.device_count() >= 1);
    assert!(acl.chip_name().starts_with("Ascend"), "{}", acl.chip_name());
    assert!(acl.version()?.major >= 1);
    let device = acl.set_device(0)?;
    let memory = device.memory_info()?;
    assert!(0 < memory.free && memory.free <= memory.total, "{memory:?}");
    assert_eq!(
        device.create_context()?.bind()?.memory_info()?.total,
        memory.total
    );
    Ok(())
}

pub fn a_device_set_twice_stays_usable_until_its_last_reset(acl: &Runtime) -> Result<()> {
    let (first, second) = (acl.set_device(0)?, acl.set_device(0)?);
    let context = second.default_context()?;
    let buffer = context.bind()?.alloc_from_slice(&ramp(8))?;
    first.reset()?;
    assert_eq!(buffer.to_vec()?, ramp(8));
    Ok(())
}

pub fn a_missing_device_is_refused(acl: &Runtime) -> Result<()> {
    for id in [acl.device_count(), u32::MAX] {
        assert_eq!(
            acl.set_device(id).unwrap_err().kind(),
            ErrorKind::NoSuchDevice
        );
    }
    Ok(())
}

pub fn one_thread_alternates_between_contexts_and_devices(acl: &Runtime) -> Result<()> {
    let (first, last) = (acl.set_device(0)?, acl.set_device(acl.device_count() - 1)?);
    let contexts = [
        first.create_context()?,
        last.create_context()?,
        first.default_context()?,
        last.default_context()?,
    ];
    let mut lanes = Vec::new();
    for context in &contexts {
        let bound = context.bind()?;
        lanes.push((bound.create_stream()?, bound.alloc_zeroed::<u8>(64)?));
    }
    for (byte, (stream, x)) in (1..).zip(&mut lanes) {
        stream.scope(|s| s.fill_bytes(&mut s.lend(x), byte))?;
    }
    for (byte, (_, x)) in (1..).zip(&lanes) {
        assert_eq!(x.to_vec()?, [byte; 64]);
    }
    Ok(())
}

pub fn one_context_serves_several_threads(acl: &Runtime) -> Result<()> {
    let context = context(acl)?;
    let work = |byte| {
        let bound = context.bind()?;
        let mut x = bound.alloc_zeroed::<u8>(64)?;
        bound
            .create_stream()?
            .scope(|s| s.fill_bytes(&mut s.lend(&mut x), byte))?;
        x.to_vec()
    };
    thread::scope(|threads| {
        for (byte, worker) in [1, 2, 3, 4].map(|byte| (byte, threads.spawn(move || work(byte)))) {
            assert_eq!(worker.join().unwrap()?, [byte; 64]);
        }
        Ok(())
    })
}

pub fn a_buffer_made_on_one_thread_is_freed_on_another(acl: &Runtime) -> Result<()> {
    let context = context(acl)?;
    let buffer = context.bind()?.alloc_from_slice(&ramp(8))?.into_owned();
    let stream = context.bind()?.create_stream()?.into_owned();
    assert_eq!(
        thread::spawn(move || (stream, buffer.to_vec()).1)
            .join()
            .unwrap()?,
        ramp(8)
    );
    context.destroy()
}

pub fn a_struct_of_owned_handles_drops_in_any_field_order(acl: &Runtime) -> Result<()> {
    struct ParentsFirst {
        _device: Device<'static>,
        _context: Context<'static>,
        stream: Stream<'static>,
        buffer: DeviceBuffer<'static, u8>,
    }
    let device = acl.set_device(0)?.into_owned();
    let context = device.create_context()?.into_owned();
    let stream = context.bind()?.create_stream()?.into_owned();
    let buffer = context.bind()?.alloc_zeroed(4)?.into_owned();
    let mut handles = ParentsFirst {
        _device: device,
        _context: context,
        stream,
        buffer,
    };
    handles
        .stream
        .scope(|s| s.fill_bytes(&mut s.lend(&mut handles.buffer), 3))?;
    assert_eq!(handles.buffer.to_vec()?, [3; 4]);
    Ok(())
}

pub fn a_device_is_usable_again_after_a_forced_reset(acl: &Runtime) -> Result<()> {
    acl.set_device(0)?.force_reset()?;
    assert_eq!(
        context(acl)?.bind()?.alloc_from_slice(&ramp(8))?.to_vec()?,
        ramp(8)
    );
    Ok(())
}

pub fn streams_are_created_with_options_waited_for_and_queried(acl: &Runtime) -> Result<()> {
    let context = context(acl)?;
    let bound = context.bind()?;
    let [first, second] = bound.create_streams()?;
    let fast = bound.create_stream_with(StreamOptions::new().fast_launch(true).fast_sync(true))?;
    for stream in [first, second, fast] {
        stream.synchronize()?;
        for timeout in [Duration::from_secs(5), Duration::MAX] {
            stream.synchronize_timeout(timeout)?;
        }
        assert!(stream.is_idle()?);
        stream.destroy()?;
    }
    Ok(())
}
