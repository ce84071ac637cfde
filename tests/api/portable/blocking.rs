use std::ops::Bound::{Excluded, Unbounded};

use ascend_typestate::memory::AllocPolicy;
use ascend_typestate::{ErrorKind, Result, Runtime};

use super::{context, ramp};

pub fn new_buffers_are_zeroed(acl: &Runtime) -> Result<()> {
    let context = context(acl)?;
    let bound = context.bind()?;
    for policy in [AllocPolicy::HugeFirst, AllocPolicy::NormalOnly] {
        let mut buffer = bound.alloc_zeroed_with::<u8>(1001, policy)?;
        assert_eq!(buffer.to_vec()?, [0; 1001]);
        buffer.fill_bytes(0xAB)?;
        assert_eq!(buffer.to_vec()?, [0xAB; 1001]);
        buffer.free()?;
    }
    let pinned = bound.alloc_pinned::<u8>(1001)?;
    assert_eq!(*pinned, [0; 1001]);
    pinned.free()
}

pub fn blocking_copies_move_whole_buffers_and_ranges(acl: &Runtime) -> Result<()> {
    let context = context(acl)?;
    let bound = context.bind()?;
    let source = bound.alloc_from_slice(&ramp(6))?;
    let mut x = bound.alloc_zeroed(6)?;
    assert_eq!((x.len(), x.is_empty()), (6, false));
    x.copy_from_buffer(&source)?;
    x.copy_range_from_slice(1..=2, &[20, 30])?;
    x.copy_range_from_buffer(4.., &source, ..2)?;
    let mut all = bound.alloc_pinned(6)?;
    x.copy_to_slice(&mut all)?;
    assert_eq!(*all, [1, 20, 30, 4, 1, 2]);
    let mut part = [0; 2];
    x.copy_range_to_slice((Excluded(3), Unbounded), &mut part)?;
    assert_eq!(part, [1, 2]);
    Ok(())
}

pub fn a_length_mismatch_gives_both_lengths_and_copies_nothing(acl: &Runtime) -> Result<()> {
    let context = context(acl)?;
    let bound = context.bind()?;
    let (mut x, other) = (bound.alloc_from_slice(&ramp(6))?, bound.alloc_zeroed(5)?);
    let mut host = [0; 7];
    for (outcome, text) in [
        (
            x.copy_from_slice(&[0; 5]),
            "source has 5 elements and the destination has 6",
        ),
        (
            x.copy_from_buffer(&other),
            "source has 5 elements and the destination has 6",
        ),
        (
            x.copy_to_slice(&mut host),
            "source has 6 elements and the destination has 7",
        ),
    ] {
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::LengthMismatch);
        assert!(error.to_string().contains(text), "{error}");
    }
    assert_eq!((x.to_vec()?, host), (ramp(6), [0; 7]));
    Ok(())
}

pub fn a_range_outside_the_buffer_is_refused(acl: &Runtime) -> Result<()> {
    let context = context(acl)?;
    let x = context.bind()?.alloc_zeroed::<u8>(6)?;
    let backwards = std::ops::Range { start: 3, end: 2 };
    for outcome in [
        x.copy_range_to_slice(5..7, &mut [0; 2]),
        x.copy_range_to_slice(7.., &mut []),
        x.copy_range_to_slice(backwards, &mut []),
        x.copy_range_to_slice(..=usize::MAX, &mut []),
        x.copy_range_to_slice((Excluded(usize::MAX), Unbounded), &mut [0; 6]),
    ] {
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
    x.copy_range_to_slice(6.., &mut [])
}

pub fn empty_buffers_and_zero_sized_elements_work(acl: &Runtime) -> Result<()> {
    fn round_trip<T: bytemuck::Pod>(acl: &Runtime, len: usize) -> Result<()> {
        let context = context(acl)?;
        let bound = context.bind()?;
        let (input, mut output) = (bound.alloc_pinned::<T>(len)?, bound.alloc_pinned(len)?);
        let mut x = bound.alloc_zeroed(len)?;
        x.copy_from_slice(&input)?;
        bound.create_stream()?.scope(|s| {
            let mut x = s.lend(&mut x);
            s.fill_bytes(&mut x, 1)?;
            s.upload(&mut x, &input)?;
            s.download(&mut output, &x)
        })?;
        assert_eq!(
            (x.to_vec()?.len(), output.len(), x.is_empty()),
            (len, len, len == 0)
        );
        Ok(())
    }
    round_trip::<f32>(acl, 0)?;
    round_trip::<()>(acl, 5)?;
    round_trip::<[u64; 0]>(acl, usize::MAX)
}

pub fn over_aligned_elements_are_aligned(acl: &Runtime) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(4096))]
    struct Page([u8; 4096]);
    // SAFETY: it is bytes with no padding.
    unsafe impl bytemuck::Zeroable for Page {}
    // SAFETY: as above.
    unsafe impl bytemuck::Pod for Page {}

    let context = context(acl)?;
    let bound = context.bind()?;
    let input = bound.alloc_pinned_from_slice(&[Page([1; 4096]), Page([2; 4096])])?;
    let mut x = bound.alloc_zeroed(2)?;
    bound
        .create_stream()?
        .scope(|s| s.upload(&mut s.lend(&mut x), &input))?;
    assert!(input.as_ptr().is_aligned() && x.as_ptr().is_aligned());
    assert!(bound.alloc_pinned::<Page>(0)?.as_ptr().is_aligned());
    assert_eq!(bound.alloc_pinned::<u8>(1)?.as_ptr().addr() % 64, 0);
    assert_eq!(x.to_vec()?, *input);
    Ok(())
}

pub fn a_size_that_overflows_is_refused(acl: &Runtime) -> Result<()> {
    let context = context(acl)?;
    let bound = context.bind()?;
    for len in [usize::MAX, usize::MAX / 8 + 2, isize::MAX as usize / 8] {
        assert_eq!(
            bound.alloc_zeroed::<u64>(len).unwrap_err().kind(),
            ErrorKind::InvalidArgument
        );
        assert_eq!(
            bound.alloc_pinned::<u64>(len).unwrap_err().kind(),
            ErrorKind::InvalidArgument
        );
    }
    Ok(())
}
