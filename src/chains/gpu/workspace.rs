//! The buffers of one set of chains, and reading results back to the host.

use super::kernels::Launch;
use super::model::GpuModel;
use crate::Result;
use std::sync::{Arc, mpsc};

/// The buffers, in the order of their bindings.
#[derive(Clone, Copy)]
pub(super) enum Binding {
    Bits,
    Clamped,
    Totals,
    Chances,
    Output,
    Input,
}

/// Commands gather here until they are submitted.
pub(super) struct Workspace {
    model: Arc<GpuModel>,
    buffers: [wgpu::Buffer; 6],
    pub group: wgpu::BindGroup,
    readback: wgpu::Buffer,
    encoder: Option<wgpu::CommandEncoder>,
}

impl Workspace {
    /// States and clamps of so many bytes each; the other buffers grow as they are needed.
    pub fn new(model: Arc<GpuModel>, bytes: usize) -> Result<Self> {
        let context = &model.context;
        let empty = || context.storage(0);
        let buffers = [empty()?, empty()?, empty()?, empty()?, empty()?, empty()?];
        let (group, readback) =
            (context.kernels.bind(1, &buffers.each_ref()), context.readback(0)?);
        let mut workspace = Self { model, buffers, group, readback, encoder: None };
        workspace.reserve(Binding::Bits, bytes)?;
        workspace.reserve(Binding::Clamped, bytes)?;
        Ok(workspace)
    }

    /// Makes room, which may lose what the buffer held.
    pub fn reserve(&mut self, part: Binding, bytes: usize) -> Result<()> {
        if self.buffers[part as usize].size() < bytes as u64 {
            self.buffers[part as usize] = self.model.context.storage(bytes)?;
            self.group = self.model.context.kernels.bind(1, &self.buffers.each_ref());
        }
        Ok(())
    }

    /// Sets the input of all the commands in the next submission.
    pub fn set_input<T: bytemuck::Pod>(&mut self, input: &[T]) -> Result<()> {
        self.reserve(Binding::Input, size_of_val(input))?;
        self.model.context.write(&self.buffers[Binding::Input as usize], 0, input);
        Ok(())
    }

    /// Makes room for so many bytes, and sets them to zero.
    pub fn clear(&mut self, part: Binding, bytes: usize) -> Result<()> {
        self.reserve(part, bytes)?;
        let encoder = self.encoder.get_or_insert_with(|| self.model.context.encoder());
        encoder.clear_buffer(&self.buffers[part as usize], 0, Some(bytes as u64));
        Ok(())
    }

    pub fn copy(&mut self, from: Binding, to: Binding, bytes: usize) {
        let encoder = self.encoder.get_or_insert_with(|| self.model.context.encoder());
        let [from, to] = [from, to].map(|part| &self.buffers[part as usize]);
        encoder.copy_buffer_to_buffer(from, 0, to, 0, bytes as u64);
    }

    pub fn launch(&mut self, launches: impl IntoIterator<Item = Launch>) {
        let encoder = self.encoder.get_or_insert_with(|| self.model.context.encoder());
        self.model.context.kernels.record(encoder, [&self.model.group, &self.group], launches);
    }

    pub fn submit(&mut self) -> Result<()> {
        self.encoder.take().map_or(Ok(()), |encoder| self.model.context.submit(encoder).map(drop))
    }

    /// Submits, waits, and passes the first `count` items of a buffer to `look`.
    pub fn read<T: bytemuck::Pod, R>(
        &mut self,
        part: Binding,
        count: usize,
        look: impl FnOnce(&[T]) -> R,
    ) -> Result<R> {
        let context = &self.model.context;
        let bytes = (count * size_of::<T>()).max(8).next_multiple_of(8) as u64;
        if self.readback.size() < bytes {
            self.readback = context.readback(bytes as usize)?;
        }
        let mut encoder = self.encoder.take().unwrap_or_else(|| context.encoder());
        encoder.copy_buffer_to_buffer(&self.buffers[part as usize], 0, &self.readback, 0, bytes);
        let (sender, mapped) = mpsc::channel();
        encoder.map_buffer_on_submit(&self.readback, wgpu::MapMode::Read, ..bytes, move |result| {
            _ = sender.send(result);
        });
        context.wait(Some(context.submit(encoder)?));
        context.check()?;
        // Another thread that waits on the device may be the one to make the call.
        let view = mapped
            .recv()
            .ok()
            .and_then(|result| result.ok())
            .and_then(|()| self.readback.get_mapped_range(..bytes).ok())
            .ok_or_else(|| context.failure())?;
        let result = look(&bytemuck::cast_slice(&view)[..count]);
        drop(view);
        self.readback.unmap();
        Ok(result)
    }
}
