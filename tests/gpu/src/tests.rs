//! Streams of packets, without a driver.

use wavesmith_emulator::Device;
use wavesmith_isa::registers::*;
use wavesmith_isa::{Inst, Opcode as Instruction, Target};

use crate::packet::Opcode::{self, *};
use crate::processor::Processor;

const START: [u32; 4] = [1, 2, 3, 4];
const SHADER_REGISTERS: u32 = crate::processor::SHADER_REGISTERS.start;

fn packet(opcode: Opcode, body: &[u32]) -> Vec<u32> {
    [&[3 << 30 | (body.len() as u32 - 1) << 16 | (opcode as u32) << 8], body].concat()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Runs the packets that `make` gives for a buffer at these halves of an address, and gives what is then in it.
fn run(make: impl FnOnce(&mut Processor, [u32; 2]) -> Vec<Vec<u32>>) -> Result<Vec<u32>, String> {
    run_gang(|processor, place| [make(processor, place), Vec::new()])
}

/// Likewise for the graphics and the compute queue.
fn run_gang(make: impl FnOnce(&mut Processor, [u32; 2]) -> [Vec<Vec<u32>>; 2]) -> Result<Vec<u32>, String> {
    let target: Target = "gfx1030".parse().unwrap();
    let mut processor = Processor::new(target, Device::default(), None);
    let data = processor.device.memory.allocate_table(&bytes(&START));
    let buffers = make(&mut processor, [data as u32, (data >> 32) as u32]).map(|packets| {
        let place =
            |words: &Vec<u32>| (processor.device.memory.allocate_table(&bytes(words)), words.len() as u32);
        Vec::from_iter(Some(packets.concat()).iter().filter(|words| !words.is_empty()).map(place))
    });
    processor.run([&buffers[0], &buffers[1]]).map_err(|error| format!("{error:#}"))?;
    Ok(processor.read(data, 4).unwrap())
}

fn refusal(packets: &[Vec<u32>]) -> String {
    run(|_, _| packets.to_vec()).unwrap_err()
}

#[test]
fn dma_fills_and_copies() {
    let result = run(|_, [low, high]| {
        vec![
            packet(DmaData, &[2 << 29, 9, 0, low, high, 4]),
            packet(DmaData, &[0, low, high, low + 8, high, 8]),
        ]
    });
    assert_eq!(result, Ok(vec![9, 2, 9, 2]));
}

#[test]
fn a_wait_ends_only_after_its_fence() {
    let waiting = |fence| {
        run(|_, [low, high]| {
            let wait = packet(WaitRegMem, &[0x13, low, high, 7, u32::MAX, 4]);
            vec![packet(ReleaseMem, &[0x528, 1 << 29, low, high, fence, 0, 0]), wait]
        })
    };
    assert_eq!(waiting(7), Ok(vec![7, 2, 3, 4]));
    assert_eq!(waiting(6), Err("WaitRegMem: nothing is left that could end the wait for 0x7".into()));
}

#[test]
fn the_queues_of_a_gang_take_turns() {
    let result = run_gang(|_, [low, high]| {
        let write = |value| packet(WriteData, &[5 << 8, low, high, value]);
        let wait = |value| packet(WaitRegMem, &[0x13, low, high, value, u32::MAX, 4]);
        let copy = |offset| packet(DmaData, &[0, low, high, low + offset, high, 4]);
        [vec![wait(5), copy(4), write(6), wait(7), copy(12)], vec![write(5), wait(6), copy(8), write(7)]]
    });
    assert_eq!(result, Ok(vec![7, 5, 6, 7]));
    assert_eq!(
        refusal(&[packet(DispatchTaskmeshGfx, &[0; 3])]),
        "DispatchTaskmeshGfx: the other queue has no packet to match it"
    );
}

#[test]
fn a_condition_of_zero_skips_packets() {
    let guarded = |condition| {
        run(|_, [low, high]| {
            let write = |offset, value| packet(WriteData, &[5 << 8, low + offset, high, value]);
            vec![write(0, condition), packet(CondExec, &[low, high, 0, 5]), write(4, 8), write(8, 9)]
        })
    };
    assert_eq!((guarded(0), guarded(1)), (Ok(vec![0, 2, 9, 4]), Ok(vec![1, 8, 9, 4])));
}

#[test]
fn a_dispatch_runs_the_code_that_the_registers_point_to() {
    let dispatch = |last| {
        run(|processor, _| {
            let mut code = Vec::new();
            wavesmith_isa::encode(processor.target, &Inst::with_imm(last, 0), &mut code).unwrap();
            let address = processor.device.memory.allocate_table(&bytes(&code));
            let set = |first: Field, values: &[u32]| {
                let offset = (first.address(processor.target.generation()).unwrap() - SHADER_REGISTERS) / 4;
                packet(SetShReg, &[&[offset], values].concat())
            };
            let place = set(COMPUTE_PGM_LO, &[(address >> 8) as u32, (address >> 40) as u32]);
            vec![place, set(COMPUTE_NUM_THREAD_X, &[1; 3]), packet(DispatchDirect, &[1, 1, 1, 1])]
        })
    };
    assert_eq!(dispatch(Instruction::SEndpgm), Ok(START.into()));
    assert!(dispatch(Instruction::STrap).unwrap_err().starts_with("DispatchDirect: `s_trap 0` at 0x0"));
}

#[test]
fn what_is_not_modelled_is_named() {
    assert_eq!(refusal(&[vec![0xc000_2000, 0]]), "the packet 0x20 is not modelled");
    assert_eq!(refusal(&[packet(DmaData, &[1 << 29, 0, 0, 4, 0, 4])]), "DmaData: GDS is not modelled");
    assert_eq!(
        refusal(&[packet(DispatchDirect, &[1, 1, 1, 9])]),
        "DispatchDirect: COMPUTE_DISPATCH_INITIATOR.ORDERED_APPEND_ENBL = 0x1 is not modelled"
    );
    assert_eq!(
        refusal(&[packet(DrawIndexAuto, &[3, 2])]),
        "DrawIndexAuto: PA_SC_CLIPRECT_RULE = 0x0 is not modelled"
    );
    assert_eq!(
        refusal(&[packet(SetContextReg, &[0x3fe, 1])]),
        "SetContextReg: the register 0x28ff8 = 0x1 is not modelled"
    );
}
