//! Every device at once, from one thread. Each handle knows its context, so none has to be bound
//! again before it is used.

mod support;

use ascend_typestate::product::AnyProduct;
use ascend_typestate::{Config, Result};

fn main() -> Result<()> {
    let acl = support::real_or_simulated()?
        .0
        .init::<AnyProduct>(&Config::default())?;

    let mut in_flight = Vec::new();
    for id in 0..acl.device_count() {
        let device = acl.set_device(id)?;
        let context = device.create_context()?;
        let bound = context.bind()?;
        // Owned handles keep their context and device open after these tokens are dropped.
        let stream = bound.create_stream()?.into_owned();
        let buffers = (
            bound.alloc_pinned_from_slice(&[id; 4])?.into_owned(),
            bound.alloc_zeroed(4)?.into_owned(),
        );
        in_flight.push(stream.submit(buffers, |s, (input, x)| s.upload(&mut s.lend(x), input)));
    }

    for (id, pending) in (0..).zip(in_flight) {
        let (_stream, (_input, x)) = pending.wait()?;
        let held = x.to_vec()?;
        println!("device {id} holds {held:?}");
        assert_eq!(held, [id; 4]);
    }
    acl.finalize()
}
