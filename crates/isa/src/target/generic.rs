//! Generic targets, and which GPUs run the code of a target.

use super::{Processor, Setting, Target};

const GENERIC_VERSION_SHIFT: u32 = 24;

impl Processor {
    /// The processors that run the code of a generic target. Another has none.
    pub fn members(self) -> &'static [Processor] {
        self.info().members
    }

    /// Whether it stands for several processors.
    pub fn is_generic(self) -> bool {
        !self.members().is_empty()
    }
}

impl Target {
    /// What an HSA object of version 6 adds to [`Target::e_flags`].
    pub fn generic_e_flags(self) -> u32 {
        u32::from(self.properties().generic_version) << GENERIC_VERSION_SHIFT
    }

    /// Code for this target as `processor` runs it, if it does.
    pub fn on(self, processor: Processor) -> Option<Target> {
        let sramecc = if processor == self.processor { self.sramecc } else { Target::new(processor).sramecc };
        let runs = processor == self.processor || self.processor.members().contains(&processor);
        runs.then_some(Target { processor, sramecc, ..self })
    }

    /// Whether a runtime loads code for this target on `device`, in some mode that `device` leaves open.
    pub fn runs_on(self, device: Target) -> bool {
        let clash = |pair| matches!(pair, (Setting::On, Setting::Off) | (Setting::Off, Setting::On));
        self.on(device.processor).is_some()
            && !clash((self.xnack, device.xnack))
            && !clash((self.sramecc, device.sramecc))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_runs_on_members_whose_modes_agree() {
        let runs =
            |code: &str, device: &str| code.parse::<Target>().unwrap().runs_on(device.parse().unwrap());
        assert!(runs("gfx9-generic", "gfx906:sramecc+:xnack-") && runs("gfx900:xnack-", "gfx900"));
        assert!(!runs("gfx9-generic:xnack+", "gfx906:xnack-") && !runs("gfx906:sramecc-", "gfx906:sramecc+"));
        assert!(!runs("gfx1100", "gfx11-generic") && !runs("gfx10-1-generic", "gfx1030"));
    }

    /// The properties of a generic target are not derived from its members'.
    #[test]
    fn what_fits_a_generic_target_fits_each_member() {
        let pairs = Processor::ALL.iter().flat_map(|&all| all.members().iter().map(move |&one| (all, one)));
        for (generic, member) in pairs.map(|(all, one)| (Target::new(all), Target::new(one))) {
            assert_ne!(generic.generic_e_flags(), member.generic_e_flags());
            for &size in generic.processor.wave_sizes() {
                let [generic, member] = [generic, member].map(|target| target.with_wave_size(size).unwrap());
                assert!(
                    (1..=256).all(|vgprs| member.waves_for_vgprs(vgprs) >= generic.waves_for_vgprs(vgprs))
                );
            }
            assert!(generic.lds_size() <= member.lds_size());
            let others = |target: Target| {
                let text = format!("{:#?}", target.properties());
                let may_differ = ["vgprs_per_simd:", "vgpr_granule:", "generic_version:", "lds_"];
                let lines =
                    text.lines().filter(|line| !may_differ.iter().any(|key| line.trim().starts_with(key)));
                lines.collect::<String>()
            };
            assert_eq!(others(generic), others(member), "{member}");
        }
    }
}
