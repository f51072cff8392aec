//! The PM4 packets that the command processor knows.

use anyhow::{Context, Result, ensure};

const TYPE_3: u32 = 3;
/// A packet of one dword, in each of its two forms.
const FILLERS: [u32; 2] = [0xffff_1000, 0x8000_0000];

macro_rules! opcodes {
    ($($name:ident = $code:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Opcode {
            $($name = $code,)*
        }

        impl Opcode {
            fn from_code(code: u32) -> Option<Opcode> {
                match code {
                    $($code => Some(Opcode::$name),)*
                    _ => None,
                }
            }
        }
    };
}

opcodes! {
    Nop = 0x10,
    SetBase = 0x11,
    ClearState = 0x12,
    IndexBufferSize = 0x13,
    DispatchDirect = 0x15,
    DispatchIndirect = 0x16,
    CondExec = 0x22,
    DrawIndirect = 0x24,
    DrawIndexIndirect = 0x25,
    IndexBase = 0x26,
    DrawIndex2 = 0x27,
    ContextControl = 0x28,
    IndexType = 0x2a,
    DrawIndirectMulti = 0x2c,
    DrawIndexAuto = 0x2d,
    NumInstances = 0x2f,
    StrmoutBufferUpdate = 0x34,
    WriteData = 0x37,
    DrawIndexIndirectMulti = 0x38,
    WaitRegMem = 0x3c,
    IndirectBuffer = 0x3f,
    CopyData = 0x40,
    CpDma = 0x41,
    PfpSyncMe = 0x42,
    SurfaceSync = 0x43,
    EventWrite = 0x46,
    EventWriteEop = 0x47,
    EventWriteEos = 0x48,
    ReleaseMem = 0x49,
    DispatchMeshIndirectMulti = 0x4c,
    DispatchTaskmeshGfx = 0x4d,
    DispatchMeshDirect = 0x4e,
    DmaData = 0x50,
    AcquireMem = 0x58,
    LoadShRegIndex = 0x63,
    SetConfigReg = 0x68,
    SetContextReg = 0x69,
    SetShReg = 0x76,
    SetUconfigReg = 0x79,
    SetUconfigRegIndex = 0x7a,
    SetShRegIndex = 0x9b,
    LoadContextRegIndex = 0x9f,
    DispatchTaskStateInit = 0xa9,
    DispatchTaskmeshDirectAce = 0xaa,
    DispatchTaskmeshIndirectMultiAce = 0xad,
    SetContextRegPairs = 0xb8,
    SetContextRegPairsPacked = 0xb9,
    SetShRegPairs = 0xba,
    SetShRegPairsPacked = 0xbb,
    SetShRegPairsPackedN = 0xbd,
    SetUconfigRegPairs = 0xbe,
    UpdateDbSummarizerTimeout = 0xef,
}

#[derive(Debug, Clone, Copy)]
pub struct Packet<'a> {
    pub opcode: Opcode,
    pub body: &'a [u32],
}

impl<'a> Packet<'a> {
    /// Takes the first packet off a stream that is not empty.
    pub fn take(stream: &mut &'a [u32]) -> Result<Packet<'a>> {
        let header = *stream.split_off_first().context("the stream has ended")?;
        if FILLERS.contains(&header) {
            return Ok(Packet { opcode: Opcode::Nop, body: &[] });
        }
        ensure!(bits(header, 30, 2) == TYPE_3, "{header:#010x} is no packet of type 3");
        let code = bits(header, 8, 8);
        let opcode =
            Opcode::from_code(code).with_context(|| format!("the packet {code:#04x} is not modelled"))?;
        let body = stream.split_off(..bits(header, 16, 14) as usize + 1);
        Ok(Packet {
            opcode,
            body: body.with_context(|| format!("{opcode:?} runs past the end of its buffer"))?,
        })
    }

    /// Its first `N` dwords.
    pub fn words<const N: usize>(&self) -> Result<[u32; N]> {
        self.body.first_chunk().copied().context("the packet is too short")
    }
}

pub fn bits(word: u32, shift: u32, width: u32) -> u32 {
    word >> shift & ((1 << width) - 1)
}

/// An address of 48 bits, from its halves.
pub fn address(low: u32, high: u32) -> u64 {
    u64::from(high & 0xffff) << 32 | u64::from(low)
}
