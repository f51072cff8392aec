//! Allocates machine IR with the checks on, so that any wrong allocation is an error.

mod generator;

use wavesmith_elf::Resources;
use wavesmith_isa::{Encoding, Feature, Opcode, Reg, Target, is_encodable};

use super::Allocator;
use super::colour::Method;
use crate::mir::program::Program;
use crate::mir::{DescriptorSource, Frame, Function, parse_function};
use crate::{Error, Limit, Result};
use generator::Generator;

fn target(name: &str) -> Target {
    name.parse().unwrap()
}

fn parse(source: &str, target: Target) -> Function {
    let mut func = parse_function(source, target).unwrap_or_else(|error| panic!("{error:?} in\n{source}"));
    if !target.has_feature(Feature::ArchitectedScratch) {
        let descriptor = Some(DescriptorSource::GlobalTable { table: Reg::sgpr(0), offset: 0 });
        func.frame =
            Frame { descriptor, wave_offset: Some(Reg::sgpr(func.launch_sgprs as u8)), ..Frame::default() };
    }
    func
}

fn allocate(func: &mut Function) -> Result<(Program, Resources)> {
    Allocator::default().run(func, true).map(|it| (it.program, it.resources))
}

fn assembly(source: &str, target: Target) -> Vec<String> {
    let (program, _) = allocate(&mut parse(source, target)).unwrap();
    program
        .blocks
        .values()
        .flat_map(|block| &block.insts)
        .map(|it| it.inst.display(target).to_string())
        .collect()
}

fn count(lines: &[String], word: &str) -> usize {
    lines.iter().filter(|line| line.contains(word)).count()
}

#[test]
fn a_tuple_is_built_in_place_unless_its_values_clash() {
    let lines = assembly(
        "machine compute
        input %v0 v0
        b0:
            [%va %vb] = ds_load_b64 %v0
            %vc = v_not_b32 %va
            %vd = v_mov_b32 %vc
            ds_store_b64 %v0, [%vd %vb]
            ds_store_b64 %v0, [%vb %vb]
        end",
        target("gfx1030"),
    );
    assert_eq!(count(&lines, "v_mov_b32"), 1, "{lines:#?}");
}

const ROTATION: &str = "machine compute
    input %v0 v0
    input %v1 v1
    input %s0 s0
    input %s1 s1
    b0:
        lane b1(%v0, %v1)
        wave b1(%s0, %s1)
    b1(%va, %vb) wave(%sa, %sb): depth 1
        ds_store_b32 %va, %vb
        s_cmp_lt_u32 %sa, %sb
        lane b2, b3
        wave b2, b3 if scc
    b2: depth 1
        lane b1(%vb, %va)
        wave b1(%sb, %sa)
    b3:
    end";

#[test]
fn a_cycle_on_an_edge_is_swapped() {
    assert_eq!(count(&assembly(ROTATION, target("gfx1030")), "v_swap_b32"), 1);
    let mut func = parse(ROTATION, target("gfx803"));
    (func.max_vgprs, func.max_sgprs) = (2, 3);
    let (program, resources) = allocate(&mut func).unwrap();
    let names = program.blocks.values().flat_map(|block| &block.insts).map(|it| it.inst.opcode.name());
    assert_eq!((names.filter(|name| name.contains("xor")).count(), resources.vgprs), (6, 2));
}

#[test]
fn short_masks_get_vcc_and_a_multiply_add_its_addend() {
    let lines = assembly(
        "machine compute
        input %v0 v0
        b0:
            %mc = v_cmp_lt_u32 4, %v0
            %va = v_cndmask_b32 1, 2, %mc
            %vb = v_fma_f32 %v0, %v0, %va
            ds_store_b32 %v0, %vb
        end",
        target("gfx1030"),
    );
    assert_eq!(count(&lines, "vcc_lo"), 2, "{lines:#?}");
    assert_eq!(lines[2], "v_fma_f32 v1, v0, v0, v1");
}

/// The function's values, and how many of them regalloc2 chose.
fn shares(source: &str, max_sgprs: u32, forced: Option<Method>) -> (u32, u32) {
    let (mut func, mut allocator) = (parse(source, target("gfx1030")), Allocator::default());
    (func.max_sgprs, allocator.colourer.forced) = (max_sgprs, forced);
    let resources = allocator.run(&mut func, true).unwrap().resources;
    (resources.values, resources.regalloc2_values)
}

#[test]
fn regalloc2_chooses_single_values_of_both_banks_and_wide_scalar_tuples() {
    let source = "machine compute
        input %v0 v0
        input %s0 s0
        input %s1 s1
        b0:
            [%sa %sb %sc %sd] = s_load_b128 [%s0 %s1], off
            %se = s_mul_i32 %sa, %sd
            [%va %vb] = ds_load_b64 %v0
            %mc = v_cmp_lt_u32 %se, %va
            %vc = v_cndmask_b32 %va, %vb, %mc
            ds_store_b32 %v0, %vc
        end";
    // The inputs, the tuple of VGPRs and the mask in VCC are never its choice.
    assert_eq!(shares(source, 102, None), (12, 6));
    assert_eq!(shares(source, 102, Some(Method::FirstFit)), (12, 0));
    // No block lies above the inputs.
    assert_eq!(shares(source, 6, None), (12, 2));
}

#[test]
fn a_large_bank_is_left_to_first_fit() {
    let sum = |terms: u32| {
        let mut source = "machine compute\ninput %v0 v0\nb0:\n".to_owned();
        (1..=terms).for_each(|term| source += &format!("%v{term} = v_not_b32 %v0\n"));
        (0..10 * terms).for_each(|store| source += &format!("ds_store_b32 %v0, %v{}\n", 1 + store % terms));
        source + "end"
    };
    assert_eq!(shares(&sum(100), 102, None), (101, 100));
    assert_eq!(shares(&sum(120), 102, None), (121, 0));
    assert_eq!(shares(&sum(120), 102, Some(Method::Regalloc2)), (121, 120));
}

#[test]
fn a_limit_that_cannot_be_met_is_named() {
    let source = "machine compute
        input %v0 v0
        b0:
            [%va %vb %vc %vd] = ds_load_b128 %v0
            ds_store_b128 %v0, [%va %vb %vc %vd]
        end";
    let mut func = parse(source, target("gfx1030"));
    func.max_vgprs = 4;
    let Err(Error::Limit(Limit::Vgprs { needed: 5.., limit: 4 })) = allocate(&mut func) else {
        panic!("it fitted")
    };
}

#[test]
fn random_functions_fit_every_limit() {
    let seeds = std::env::var("WAVESMITH_ALLOCATION_SEEDS").map_or(20, |count| count.parse().unwrap());
    let has_all =
        |target: &Target| [Opcode::ImageSample, Opcode::VLshlrevB64].iter().all(|&it| target.has(it));
    // The generator writes these. Random programs take the allocator through the other generations.
    let targets: Vec<Target> = Target::representatives().filter(has_all).collect();
    let (mut allocator, mut spilled) = (Allocator::default(), [0; 2]);
    for seed in 0..seeds {
        let target = targets[seed % targets.len()];
        let source = Generator::function(seed as u64, target);
        for (round, (max_vgprs, max_sgprs)) in [(256, 102), (64, 48), (24, 32)].into_iter().enumerate() {
            allocator.colourer.forced =
                [None, Some(Method::Regalloc2), Some(Method::FirstFit)][(seed + round) % 3];
            let mut func = parse(&source, target);
            (func.max_vgprs, func.max_sgprs) = (max_vgprs, max_sgprs);
            func.frame.bytes = [0, 40_000][seed % 7 / 6];
            let super::Allocated { program, resources, .. } = (allocator.run(&mut func, true))
                .unwrap_or_else(|error| panic!("seed {seed}, {max_vgprs} VGPRs: {error}"));
            assert!(
                resources.vgprs <= max_vgprs && resources.sgprs <= max_sgprs,
                "seed {seed}: {resources:?}"
            );
            for it in program.blocks.values().flat_map(|block| &block.insts) {
                let forms = [it.inst, it.inst.with_encoding(Encoding::Short)];
                assert!(forms.iter().any(|form| is_encodable(target, form)), "seed {seed}: {:?}", it.inst);
            }
            spilled[0] += resources.spilled_vgprs;
            spilled[1] += resources.spilled_sgprs;
        }
    }
    assert!(spilled.iter().all(|&count| count > 0));
}
