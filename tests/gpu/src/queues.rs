//! Walks the streams of packets of one submit. A gang has two, on the graphics and on a compute queue.
//!
//! Each queue has its own registers, and runs until it must wait for the other. The two packets that draw with a task
//! shader wait for each other.

use std::mem::swap;

use anyhow::{Context, Result, bail};
use wavesmith_isa::registers::RegisterFile;

use crate::packet::{Opcode, Packet, address, bits};
use crate::processor::Processor;

/// The address of an indirect buffer, and its dwords.
pub type Buffer = (u64, u32);

/// A buffer that a queue has entered, and the dwords of it that are done.
struct Frame {
    words: Vec<u32>,
    done: usize,
}

struct Queue<'a> {
    /// Those that it has yet to enter.
    buffers: &'a [Buffer],
    frames: Vec<Frame>,
    /// The processor holds them while the queue runs.
    registers: RegisterFile,
}

/// The packet at which a queue has stopped.
fn waiting(frames: &[Frame]) -> Result<Option<Packet<'_>>> {
    frames.last().map(|frame| Packet::take(&mut &frame.words[frame.done..])).transpose()
}

fn starts_tasks(packet: Packet) -> bool {
    matches!(packet.opcode, Opcode::DispatchTaskmeshDirectAce | Opcode::DispatchTaskmeshIndirectMultiAce)
}

impl Processor<'_> {
    /// Runs the buffers of the graphics queue and those of the compute queue.
    pub fn run(&mut self, buffers: [&[Buffer]; 2]) -> Result<()> {
        let mut queues =
            buffers.map(|buffers| Queue { buffers, frames: Vec::new(), registers: self.registers.clone() });
        loop {
            let mut has_moved = false;
            for queue in &mut queues {
                swap(&mut self.registers, &mut queue.registers);
                has_moved |= self.advance(queue)?;
                swap(&mut self.registers, &mut queue.registers);
            }
            let [graphics, compute] = &mut queues;
            match (waiting(&graphics.frames)?, waiting(&compute.frames)?) {
                (None, None) => return Ok(()),
                (Some(first), Some(second))
                    if first.opcode == Opcode::DispatchTaskmeshGfx && starts_tasks(second) =>
                {
                    swap(&mut self.registers, &mut graphics.registers);
                    let drawn = self.draw_tasks(first, second, &mut compute.registers);
                    drawn.with_context(|| format!("{:?}", second.opcode))?;
                    swap(&mut self.registers, &mut graphics.registers);
                    let sizes = [first, second].map(|packet| 1 + packet.body.len());
                    for (queue, size) in queues.iter_mut().zip(sizes) {
                        queue.frames.last_mut().into_iter().for_each(|frame| frame.done += size);
                    }
                }
                _ if has_moved => {}
                (Some(packet), _) | (_, Some(packet)) if packet.opcode != Opcode::WaitRegMem => {
                    bail!("{:?}: the other queue has no packet to match it", packet.opcode)
                }
                (Some(packet), _) | (_, Some(packet)) => {
                    let awaited = packet.words().map(|[_, _, _, reference]| reference)?;
                    bail!("{:?}: nothing is left that could end the wait for {awaited:#x}", packet.opcode)
                }
            }
        }
    }

    fn enter(&self, (start, dwords): Buffer) -> Result<Frame> {
        Ok(Frame { words: self.read(start, dwords)?, done: 0 })
    }

    /// Runs a queue until it ends or must wait. Says whether any packet ran.
    fn advance(&mut self, queue: &mut Queue) -> Result<bool> {
        let mut has_moved = false;
        loop {
            let Some(frame) = queue.frames.last_mut() else {
                let Some(&buffer) = queue.buffers.split_off_first() else { return Ok(has_moved) };
                queue.frames.push(self.enter(buffer)?);
                continue;
            };
            let mut rest = &frame.words[frame.done..];
            if rest.is_empty() {
                queue.frames.pop();
                continue;
            }
            let (packet, mut callee) = (Packet::take(&mut rest)?, None);
            match packet.opcode {
                Opcode::IndirectBuffer => {
                    let [low, high, control] = packet.words()?;
                    callee = Some(self.enter((address(low, high), bits(control, 0, 20)))?);
                    // A chained buffer takes the place of this one.
                    if bits(control, 20, 1) == 1 {
                        rest = &[];
                    }
                }
                Opcode::CondExec => {
                    let [low, high, _, count] = packet.words()?;
                    if self.read(address(low, high), 1)? == [0] {
                        rest = rest.get(bits(count, 0, 14) as usize..).context("CondExec skips too much")?;
                    }
                }
                Opcode::WaitRegMem if !self.ends_wait(packet).context("WaitRegMem")? => return Ok(has_moved),
                opcode if opcode == Opcode::DispatchTaskmeshGfx || starts_tasks(packet) => {
                    return Ok(has_moved);
                }
                opcode => self.execute(packet).with_context(|| format!("{opcode:?}"))?,
            }
            frame.done = frame.words.len() - rest.len();
            queue.frames.extend(callee);
            has_moved = true;
        }
    }
}
