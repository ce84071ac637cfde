//! The lifecycle from start to end: initialize, set a device, bind a context, move data, tear down.

mod support;

use ascend_typestate::product::AnyProduct;
use ascend_typestate::{Config, Result};

fn main() -> Result<()> {
    let (acl, _) = support::real_or_simulated()?;

    // Name a product, such as `AtlasA2`, to have its limits checked by the compiler.
    let acl = acl.init::<AnyProduct>(&Config::default())?;
    println!("initialized: {} x {}", acl.device_count(), acl.chip_name());
    let device = acl.set_device(0)?;
    let context = device.create_context()?;
    let bound = context.bind()?;

    let [mut stream, spare] = bound.create_streams()?;
    println!(
        "bound a context on device {}, with two streams",
        bound.device_id()
    );
    match acl.create_subscribe_config() {
        Ok(config) => println!("created {config:?}"),
        // `AnyProduct` learns of a missing capability at run time.
        Err(error) if error.kind() == ascend_typestate::ErrorKind::Unsupported => {
            println!("{error}")
        }
        Err(error) => return Err(error),
    }

    let input = bound.alloc_pinned_from_slice(&[1.0f32, 2.0, 3.0])?;
    let mut output = bound.alloc_pinned(input.len())?;
    let mut x = bound.alloc_zeroed(input.len())?;
    stream.scope(|s| {
        let mut x = s.lend(&mut x);
        s.upload(&mut x, &input)?;
        s.download(&mut output, &x)
    })?;
    println!("to the device and back: {:?}", &*output);
    assert_eq!(*output, *input);

    // Dropping would do the same and log a failure. In another order, this does not compile.
    drop((input, output, x, stream, spare));
    context.destroy()?;
    device.reset()?;
    acl.finalize()?;
    println!("torn down");
    Ok(())
}
