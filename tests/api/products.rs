//! Chip names, limits and capabilities.

use ascend_typestate::product::*;
use ascend_typestate::profiling::{AiCoreMetrics, SubscribeOptions};
use ascend_typestate::sim::Simulator;
use ascend_typestate::{ErrorKind, StreamOptions, StreamPriority};

use crate::rig::*;

fn chip(name: &str) -> Simulator {
    Simulator::builder().chip(name).build()
}

#[test]
fn every_documented_chip_name_has_its_product() {
    for (family, names) in [
        (
            Family::Ascend950,
            "950PR_950z 950PR_9579 950PR_957bx 950PR_9599 950DT_950x 950DT_9571 950DT_9582x 950DT_95A2",
        ),
        (
            Family::AtlasA3,
            "910_9362 910_9363 910_9372 910_9381 910_9382 910_9391 910_9392",
        ),
        (Family::AtlasA2, "910B1 910B2 910B2C 910B3 910B4 910B4-1"),
        (Family::Atlas200iA2, "310B1 310B2 310B3 310B4"),
        (Family::AtlasInference, "310P 310P1 310P3 310P5 310P7"),
        (
            Family::AtlasTraining,
            "910 910A 910B 910ProA 910ProB 910PremiumA",
        ),
        (Family::Atlas200, "310"),
    ] {
        for name in names.split(' ') {
            assert_eq!(
                Family::of_chip(&format!("Ascend{name}")),
                Some(family),
                "{name}"
            );
        }
    }
}

#[test]
fn a_name_that_only_starts_like_a_known_chip_is_unknown() {
    let near_misses = "910_95 910_9599 910_5591 910_93 910Bx 9100 3100 310B 310C1 350_354f 350_355e 950 031 035A 610 610Lite";
    for name in near_misses.split(' ') {
        assert_eq!(Family::of_chip(&format!("Ascend{name}")), None, "{name}");
    }
    for name in ["", "Ascend", "KirinX90", "910B1", "ascend910B1"] {
        assert_eq!(Family::of_chip(name), None, "{name}");
    }
}

#[test]
fn the_910b_with_no_digit_is_not_an_a2() -> Outcome {
    let sim = chip("Ascend910B");
    assert_fails(
        init::<AtlasA2>(&sim),
        ErrorKind::WrongProduct,
        &["Ascend910B", "AtlasTraining", "AtlasA2"],
    );
    assert_eq!(sim.calls_to("aclInit")?, 0);
    Ok(init::<AtlasTraining>(&sim)?.finalize()?)
}

#[test]
fn an_unknown_chip_is_named_in_the_error_and_usable_as_any_product() {
    let sim = chip("Ascend1000X");
    assert_fails(
        init::<AtlasA2>(&sim),
        ErrorKind::WrongProduct,
        &["Ascend1000X", "AnyProduct"],
    );
    with_context_on(&sim, |_, bound| {
        assert_eq!(bound.family(), None);
        bound.create_subscribe_config()?;
        Ok(bound.create_stream()?.abort()?)
    });
}

#[test]
fn downcast_hands_the_token_back_for_another_product() -> Outcome {
    let sim = a2();
    let (error, acl) = init::<AnyProduct>(&sim)?
        .downcast::<AtlasA3>()
        .unwrap_err()
        .into_parts();
    assert_eq!(error.kind(), ErrorKind::WrongProduct);
    acl.downcast::<AnyProduct>()?
        .downcast::<AtlasA2>()?
        .finalize()?;
    assert_clean(&sim);
    Ok(())
}

#[test]
fn each_product_gets_exactly_its_compile_time_limit_of_streams() -> Outcome {
    fn fill<P: Product, const N: usize>() -> Outcome
    where
        Streams<N>: FitsIn<P>,
    {
        assert_eq!(N, P::MAX_STREAMS - P::STREAMS_PER_CONTEXT);
        let sim = Simulator::new::<P>();
        let context = init::<P>(&sim)?
            .set_device(0)?
            .default_context()?
            .into_owned();
        let streams = context.bind()?.create_streams::<N>()?;
        let limit = format!("limit of {}", P::MAX_STREAMS);
        assert_fails(
            context.bind()?.create_stream(),
            ErrorKind::StreamsExhausted,
            &[&limit, "other processes", "models"],
        );
        drop(streams);
        context.destroy()?;
        assert_clean(&sim);
        Ok(())
    }
    fill::<Ascend950, 1983>()?;
    fill::<AtlasA3, 1983>()?;
    fill::<AtlasA2, 1983>()?;
    fill::<Atlas200iA2, 511>()?;
    fill::<AtlasInference, 1022>()?;
    fill::<AtlasTraining, 2047>()?;
    fill::<Atlas200, 1022>()
}

#[test]
fn any_product_checks_capabilities_at_run_time() {
    for (name, subscription, priority, abort) in [
        ("Ascend950PR_9599", true, false, true),
        ("Ascend910_9391", true, false, true),
        ("Ascend910B1", true, false, true),
        ("Ascend310B1", true, false, false),
        ("Ascend310P3", true, true, false),
        ("Ascend910A", true, false, false),
        ("Ascend310", false, false, false),
        ("Ascend1000", true, false, true),
    ] {
        with_context_on(&chip(name), |_, bound| {
            let options = StreamOptions::new().priority(StreamPriority::new(3)?);
            for (supported, outcome) in [
                (subscription, bound.create_subscribe_config().map(drop)),
                (priority, bound.create_stream_with(options).map(drop)),
                (abort, bound.create_stream()?.abort()),
            ] {
                if supported {
                    outcome?
                } else {
                    drop(assert_fails(outcome, ErrorKind::Unsupported, &[name]))
                }
            }
            Ok(())
        });
    }
}

#[test]
fn metrics_that_the_chip_lacks_are_refused() {
    use AiCoreMetrics::*;
    for (name, lacking) in [
        ("Ascend910B1", &[PipeExecuteUtilization][..]),
        ("Ascend310B1", &[MemoryAccess]),
        (
            "Ascend310P3",
            &[L2Cache, PipeExecuteUtilization, MemoryAccess],
        ),
    ] {
        with_runtime_on(&chip(name), |_, acl| {
            for metrics in [
                None,
                PipeUtilization,
                MemoryUb,
                L2Cache,
                PipeExecuteUtilization,
                MemoryAccess,
            ] {
                let kind = acl
                    .create_subscribe_config_with(SubscribeOptions::new().metrics(metrics))
                    .err()
                    .map(|error| error.kind());
                assert_eq!(
                    kind,
                    lacking.contains(&metrics).then_some(ErrorKind::Unsupported),
                    "{name} {metrics:?}"
                );
            }
            Ok(())
        });
    }
}

#[test]
fn a_priority_level_above_seven_is_refused() {
    assert_eq!(StreamPriority::new(7).unwrap(), StreamPriority::LOWEST);
    assert_eq!(StreamPriority::new(5).unwrap().level(), 5);
    assert_fails(
        StreamPriority::new(8),
        ErrorKind::InvalidArgument,
        &["0 to 7"],
    );
}
