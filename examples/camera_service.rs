//! A tokio service with one task for each camera, which recovers from a device fault.
//!
//! On the simulator a fault is injected halfway. On a real installation none is.

mod support;

use std::error::Error;

use ascend_typestate::product::AnyProduct;
use ascend_typestate::sim::Simulator;
use ascend_typestate::{Config, Context, DeviceBuffer, ErrorKind, PinnedBuffer, Result, Stream};
use tokio::task::JoinSet;

const CAMERAS: usize = 3;
const FRAMES: u8 = 6;
const FRAME_BYTES: usize = 640 * 480;
const LOST_HEARTBEAT: i32 = 507010;

/// One camera's handles. They are owned, so the struct can move to a task, in any field order.
struct Camera {
    stream: Stream<'static>,
    frame: Frame,
}

struct Frame {
    captured: PinnedBuffer<'static, u8>,
    on_device: DeviceBuffer<'static, u8>,
    result: PinnedBuffer<'static, u8>,
}

impl Camera {
    fn open(context: &Context<'_>) -> Result<Self> {
        let bound = context.bind()?;
        let frame = Frame {
            captured: bound.alloc_pinned(FRAME_BYTES)?.into_owned(),
            on_device: bound.alloc_zeroed(FRAME_BYTES)?.into_owned(),
            result: bound.alloc_pinned(FRAME_BYTES)?.into_owned(),
        };
        Ok(Self {
            stream: bound.create_stream()?.into_owned(),
            frame,
        })
    }

    async fn process(mut self, number: u8) -> Result<Self> {
        self.frame.captured.fill(number);
        let pending = self.stream.submit(self.frame, |s, frame| {
            let mut x = s.lend(&mut frame.on_device);
            s.upload(&mut x, &frame.captured)?;
            s.download(&mut frame.result, &x)
        });
        let (stream, frame) = pending.await?;
        assert_eq!(*frame.result, *frame.captured);
        Ok(Self { stream, frame })
    }

    /// Works from frame `next` to the last, or to the first error. Returns how far it got.
    async fn serve(
        mut self,
        id: usize,
        mut next: u8,
        saboteur: Option<Simulator>,
    ) -> (u8, Result<()>) {
        while next < FRAMES {
            if let Some(sim) = saboteur.as_ref().filter(|_| next == FRAMES / 2) {
                sim.fault(0, LOST_HEARTBEAT)
                    .expect("the simulator has a device 0");
            }
            match self.process(next).await {
                Ok(camera) => self = camera,
                Err(error) => return (next, Err(error)),
            }
            println!("camera {id}: frame {next}");
            next += 1;
        }
        (next, Ok(()))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let (acl, mut saboteur) = support::real_or_simulated()?;
    let acl = acl.init::<AnyProduct>(&Config::default())?;
    let mut progress = [0; CAMERAS];

    for _attempt in 0..3 {
        let device = acl.set_device(0)?;
        let context = device.create_context()?;
        let cameras = (0..CAMERAS)
            .map(|_| Camera::open(&context))
            .collect::<Result<Vec<_>>>()?;
        let mut tasks = JoinSet::new();
        for (id, camera) in cameras.into_iter().enumerate() {
            let serving = camera.serve(id, progress[id], saboteur.take());
            tasks.spawn(async move { (id, serving.await) });
        }

        let mut faulted = false;
        for (id, (reached, outcome)) in tasks.join_all().await {
            progress[id] = reached;
            match outcome {
                Err(error) if error.kind() == ErrorKind::DeviceFault => {
                    println!(
                        "camera {id}: frame {reached} was lost to code {:?}",
                        error.code()
                    );
                    faulted = true;
                }
                other => other?,
            }
        }
        // The tasks have dropped their handles, so nothing stands in the way of a reset.
        context.destroy()?;
        if !faulted {
            println!("all {CAMERAS} cameras delivered {FRAMES} frames");
            return Ok(device.reset()?);
        }
        device.force_reset()?;
        println!("device 0 was reset");
    }
    Err("the device keeps faulting".into())
}
