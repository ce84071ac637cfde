//! Makes the compiler name `bind` when a [`Context`] is asked for a resource.
//!
//! Without these methods it would say only "no method named `create_stream`". No context meets
//! their bound, so none of them can be called, and each attempt gets the bound's message.

use std::path::Path;

use bytemuck::Pod;

use crate::product::{FitsIn, Product, Streams};
use crate::state::HasContext;
use crate::{Context, DeviceBuffer, Event, Model, PinnedBuffer, Result, Stream};

#[doc(hidden)]
impl<P: Product> Context<'_, P> {
    pub fn create_stream<'c>(&'c self) -> Result<Stream<'c, P>>
    where
        Self: HasContext<'c>,
    {
        self.bind()?.create_stream()
    }

    pub fn create_streams<'c, const N: usize>(&'c self) -> Result<[Stream<'c, P>; N]>
    where
        Self: HasContext<'c>,
        Streams<N>: FitsIn<P>,
    {
        self.bind()?.create_streams()
    }

    pub fn create_event<'c>(&'c self) -> Result<Event<'c>>
    where
        Self: HasContext<'c>,
    {
        self.bind()?.create_event()
    }

    pub fn alloc_zeroed<'c, T: Pod>(&'c self, len: usize) -> Result<DeviceBuffer<'c, T>>
    where
        Self: HasContext<'c>,
    {
        self.bind()?.alloc_zeroed(len)
    }

    pub fn alloc_pinned<'c, T: Pod>(&'c self, len: usize) -> Result<PinnedBuffer<'c, T>>
    where
        Self: HasContext<'c>,
    {
        self.bind()?.alloc_pinned(len)
    }

    pub fn load_model<'c>(&'c self, path: impl AsRef<Path>) -> Result<Model<'c>>
    where
        Self: HasContext<'c>,
    {
        self.bind()?.load_model(path)
    }
}
