//! Many streams, threads and tasks, in flat memory.

use std::thread;

use crate::allocations;
use crate::rig::*;

#[test]
fn copies_that_nobody_waits_for_stop_allocating_once_the_queue_is_full() {
    let rig = Rig::new();
    let (stream, device, pinned) = (rig.stream(), rig.device_memory(64, 0), rig.pinned(64));
    let allocations =
        || allocations::during(|| (0..3000).for_each(|_| rig.copy(device, pinned, stream)));
    assert_ne!(allocations(), 0);
    assert_eq!(allocations(), 0);
    rig.assert_clean();
}

#[test]
fn all_streams_of_a_device_work_at_once() {
    let rig = Rig::new();
    let source = rig.device_memory(64, 5);
    let lanes = [(); 1983].map(|()| (rig.stream(), rig.pinned(64)));
    assert_eq!(
        c!(rig.aclrtCreateStream(Ptr::to(&mut [NULL]))),
        codes::RT_NO_STREAM_RESOURCE
    );
    lanes
        .iter()
        .for_each(|&(stream, pinned)| rig.copy(pinned, source, stream));
    for (stream, pinned) in lanes {
        rig.sync(stream);
        assert_eq!(pinned.peek(), 5);
        ok!(rig.aclrtFreeHost(pinned));
        ok!(rig.aclrtDestroyStream(stream));
    }
    ok!(rig.aclrtFree(source));
    assert_eq!(rig.sim.live_resources(), 2);
    rig.assert_clean();
}

#[test]
fn threads_with_a_stream_each_get_their_own_data() {
    let rig = &Rig::new();
    let context = rig.current();
    thread::scope(|scope| {
        for lane in 0..32 {
            scope.spawn(move || {
                ok!(rig.aclrtSetCurrentContext(context));
                let (stream, device) = (rig.stream(), rig.device_memory(64, 0));
                let (input, output) = (rig.pinned(64), rig.pinned(64));
                for round in lane..lane + 50 {
                    input.poke(round);
                    rig.copy(device, input, stream);
                    rig.copy(output, device, stream);
                    rig.sync(stream);
                    assert_eq!(output.peek(), round);
                }
            });
        }
    });
    rig.assert_clean();
}
