//! Loads a driver without Vulkan's loader, makes its devices, and submits to them.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::{CStr, CString};
use std::fmt::Debug;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ash::prelude::VkResult;
use ash::{ext, khr, vk};
use libloading::Library;

use crate::suites::scripts::script::Script;
use crate::suites::scripts::unsupported;

/// Turned on where the device has them, with their features. Mesa compiles for all that it has, even if it is off.
const EXTENSIONS: &[&CStr] = &[
    ext::descriptor_buffer::NAME,
    ext::extended_dynamic_state2::NAME,
    ext::index_type_uint8::NAME,
    ext::mesh_shader::NAME,
    ext::primitive_topology_list_restart::NAME,
    ext::provoking_vertex::NAME,
    ext::robustness2::NAME,
    ext::shader_atomic_float::NAME,
    ext::shader_atomic_float2::NAME,
    ext::shader_image_atomic_int64::NAME,
    ext::shader_stencil_export::NAME,
    ext::transform_feedback::NAME,
    khr::acceleration_structure::NAME,
    khr::deferred_host_operations::NAME,
    khr::fragment_shading_rate::NAME,
    khr::pipeline_library::NAME,
    khr::ray_query::NAME,
    khr::ray_tracing_maintenance1::NAME,
    khr::ray_tracing_pipeline::NAME,
    khr::ray_tracing_position_fetch::NAME,
    khr::workgroup_memory_explicit_layout::NAME,
];

/// What changes results, and so is on only for a script that asks for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Behaviour {
    robust_buffers: bool,
    robust_images: bool,
    unrestricted_depth: bool,
    clamps_depth: bool,
}

#[derive(Debug, Default)]
struct Features {
    core: vk::PhysicalDeviceFeatures,
    v1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    v1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    v1_3: vk::PhysicalDeviceVulkan13Features<'static>,
    descriptors: vk::PhysicalDeviceDescriptorBufferFeaturesEXT<'static>,
    indices: vk::PhysicalDeviceIndexTypeUint8FeaturesEXT<'static>,
    restart: vk::PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT<'static>,
    robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    floats: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    more_floats: vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT<'static>,
    long_texels: vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT<'static>,
    workgroups: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
    depth: vk::PhysicalDeviceDepthClampZeroOneFeaturesEXT<'static>,
    dynamic: vk::PhysicalDeviceExtendedDynamicState2FeaturesEXT<'static>,
    meshes: vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>,
    provoking: vk::PhysicalDeviceProvokingVertexFeaturesEXT<'static>,
    feedback: vk::PhysicalDeviceTransformFeedbackFeaturesEXT<'static>,
    structures: vk::PhysicalDeviceAccelerationStructureFeaturesKHR<'static>,
    queries: vk::PhysicalDeviceRayQueryFeaturesKHR<'static>,
    rays: vk::PhysicalDeviceRayTracingPipelineFeaturesKHR<'static>,
    more_rays: vk::PhysicalDeviceRayTracingMaintenance1FeaturesKHR<'static>,
    positions: vk::PhysicalDeviceRayTracingPositionFetchFeaturesKHR<'static>,
}

/// `VkPhysicalDeviceShaderBfloat16FeaturesKHR`, which `ash` lacks.
#[repr(C)]
#[derive(Debug, Default)]
struct Bfloat16Features {
    header: vk::BaseOutStructure<'static>,
    shader_bfloat16_type: vk::Bool32,
    shader_bfloat16_dot_product: vk::Bool32,
    shader_bfloat16_cooperative_matrix: vk::Bool32,
}

impl Bfloat16Features {
    const TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_141_000);
}

unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Bfloat16Features {}

/// Takes a structure out of an earlier chain, which `push_next` would follow.
fn unlinked<T: vk::ExtendsPhysicalDeviceFeatures2>(structure: &mut T) -> &mut T {
    // Each of them starts with this header.
    unsafe { (*(&raw mut *structure).cast::<vk::BaseOutStructure>()).p_next = std::ptr::null_mut() };
    structure
}

impl Features {
    fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        vk::PhysicalDeviceFeatures2::default()
            .features(self.core)
            .push_next(unlinked(&mut self.v1_1))
            .push_next(unlinked(&mut self.v1_2))
            .push_next(unlinked(&mut self.v1_3))
            .push_next(unlinked(&mut self.descriptors))
            .push_next(unlinked(&mut self.indices))
            .push_next(unlinked(&mut self.restart))
            .push_next(unlinked(&mut self.robustness))
            .push_next(unlinked(&mut self.floats))
            .push_next(unlinked(&mut self.more_floats))
            .push_next(unlinked(&mut self.long_texels))
            .push_next(unlinked(&mut self.workgroups))
            .push_next(unlinked(&mut self.depth))
            .push_next(unlinked(&mut self.dynamic))
            .push_next(unlinked(&mut self.meshes))
            .push_next(unlinked(&mut self.provoking))
            .push_next(unlinked(&mut self.feedback))
            .push_next(unlinked(&mut self.structures))
            .push_next(unlinked(&mut self.queries))
            .push_next(unlinked(&mut self.rays))
            .push_next(unlinked(&mut self.more_rays))
            .push_next(unlinked(&mut self.positions))
    }
}

/// It lives as long as its process, and so do its devices.
pub struct Instance {
    raw: ash::Instance,
    matrices: khr::cooperative_matrix::Instance,
    physical: vk::PhysicalDevice,
    extensions: Vec<CString>,
    /// The values of the device's features and properties, by their names in [`plain`] form.
    offers: HashMap<String, String>,
    devices: HashMap<Behaviour, Device>,
}

/// Scripts write in camel case what `ash` writes with underscores.
fn plain(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

fn fields(structure: &dyn Debug) -> Vec<(String, String)> {
    let text = plain(&format!("{structure:#?}"));
    let pairs = text.lines().filter_map(|line| line.trim().trim_end_matches(',').split_once(": "));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

impl Instance {
    pub fn load(driver: &Path) -> Result<Instance> {
        let library = Box::leak(Box::new(unsafe { Library::new(driver) }?));
        let get_instance_proc_addr = *unsafe { library.get(b"vk_icdGetInstanceProcAddr") }?;
        let entry = unsafe { ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }) };
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let raw = unsafe { entry.create_instance(&info, None) }?;
        let physical = *unsafe { raw.enumerate_physical_devices() }?.first().context("there is no device")?;

        let mut extensions = Vec::new();
        let own = unsafe { raw.enumerate_device_extension_properties(physical) }?;
        for extension in own.iter().chain(&unsafe { entry.enumerate_instance_extension_properties(None) }?) {
            extensions.push(extension.extension_name_as_c_str()?.to_owned());
        }
        let matrices = khr::cooperative_matrix::Instance::new(&entry, &raw);
        let mut instance =
            Instance { raw, matrices, physical, extensions, offers: [].into(), devices: [].into() };
        let v1_1: vk::PhysicalDeviceVulkan11Properties = instance.properties();
        let v1_2: vk::PhysicalDeviceVulkan12Properties = instance.properties();
        let feedback: vk::PhysicalDeviceTransformFeedbackPropertiesEXT = instance.properties();
        instance.offers =
            fields(&(instance.features(), instance.bfloat16(), v1_1, v1_2, feedback)).into_iter().collect();
        Ok(instance)
    }

    fn features(&self) -> Features {
        let mut features = Features::default();
        let mut chain = features.chain();
        unsafe { self.raw.get_physical_device_features2(self.physical, &mut chain) };
        Features { core: chain.features, ..features }
    }

    fn bfloat16(&self) -> Bfloat16Features {
        let mut features = Bfloat16Features::default();
        features.header.s_type = Bfloat16Features::TYPE;
        let mut chain = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
        unsafe { self.raw.get_physical_device_features2(self.physical, &mut chain) };
        features
    }

    fn properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut properties = T::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        unsafe { self.raw.get_physical_device_properties2(self.physical, &mut chain) };
        properties
    }

    /// `name` is an extension, a feature, `Structure.feature` or `Mask.bit`.
    fn offers(&self, name: &str) -> bool {
        let (group, member) = name.split_once('.').unwrap_or(("", name));
        let has_bit = |bits: &String| bits.split(" | ").any(|bit| bit == plain(member));
        self.extensions.iter().any(|extension| extension.to_bytes() == name.as_bytes())
            || self.offers.get(&plain(member)).is_some_and(|value| value == "1")
            || self.offers.get(&plain(group)).is_some_and(has_bit)
    }

    /// Scripts have matrices of 16 by 16. A driver with those must list the same multiplies as we do for `target`.
    pub(super) fn check_matrices(&self, target: wavesmith::Target) -> Result<()> {
        let mut theirs = BTreeSet::new();
        if self.offers("VK_KHR_cooperative_matrix") {
            for it in
                unsafe { self.matrices.get_physical_device_cooperative_matrix_properties(self.physical) }?
            {
                let types = [it.a_type, it.b_type, it.c_type, it.result_type].map(|ty| ty.as_raw() as u32);
                theirs.insert(([it.m_size, it.n_size, it.k_size], types, it.saturating_accumulation != 0));
            }
        }
        if !theirs.iter().any(|it| it.0 == [16; 3]) {
            return unsupported("the device lacks cooperative matrices of 16 by 16");
        }
        let ours: BTreeSet<_> = (target.cooperative_matrices())
            .map(|it| ([it.m, it.n, it.k], [it.a, it.b, it.c, it.result].map(|ty| ty as u32), it.saturating))
            .collect();
        ensure!(ours == theirs, "only we or the driver list {:?}", &ours ^ &theirs);
        Ok(())
    }

    pub(super) fn device_for(&mut self, script: &Script) -> Result<&Device> {
        let has_meshes = script.pipelines.iter().any(|pipeline| pipeline.has_stage("mesh"));
        let mut needs = script.features.iter().map(String::as_str).chain(has_meshes.then_some("meshShader"));
        if let Some(name) = needs.find(|name| !self.offers(name)) {
            return unsupported(format!("the device lacks {name}"));
        }
        let behaviour = Behaviour {
            robust_buffers: script.has_feature("robustBufferAccess"),
            robust_images: script.has_feature("robustImageAccess2"),
            unrestricted_depth: script.has_feature("VK_EXT_depth_range_unrestricted"),
            clamps_depth: script.has_feature("DepthClampZeroOneFeatures.depthClampZeroOne"),
        };
        if !self.devices.contains_key(&behaviour) {
            self.devices.insert(behaviour, self.create(behaviour)?);
        }
        Ok(&self.devices[&behaviour])
    }

    fn create(&self, behaviour: Behaviour) -> Result<Device> {
        let mut features = self.features();
        features.core.robust_buffer_access = behaviour.robust_buffers.into();
        features.v1_2.buffer_device_address_capture_replay = vk::FALSE;
        features.v1_3.robust_image_access = vk::FALSE;
        features.robustness.robust_buffer_access2 = vk::FALSE;
        features.robustness.robust_image_access2 = behaviour.robust_images.into();
        features.descriptors.descriptor_buffer_capture_replay = vk::FALSE;
        features.structures.acceleration_structure_capture_replay = vk::FALSE;
        features.rays.ray_tracing_pipeline_shader_group_handle_capture_replay = vk::FALSE;
        features.meshes.mesh_shader_queries = vk::FALSE;
        features.depth.depth_clamp_zero_one = behaviour.clamps_depth.into();

        let asked = [
            behaviour.unrestricted_depth.then_some(ext::depth_range_unrestricted::NAME),
            behaviour.clamps_depth.then_some(ext::depth_clamp_zero_one::NAME),
        ];
        let names = EXTENSIONS.iter().copied().chain(asked.into_iter().flatten());
        let names = names.filter(|&name| self.extensions.iter().any(|offered| **offered == *name));
        let names: Vec<_> = names.map(CStr::as_ptr).collect();
        // The first family of each of Mesa's drivers does all kinds of work.
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut chain = features.chain();
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .push_next(&mut chain);
        let raw = unsafe { self.raw.create_device(self.physical, &info, None) }?;
        let pool = unsafe { raw.create_command_pool(&Default::default(), None) }?;
        let one = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        Ok(Device {
            instance: self.raw.clone(),
            physical: self.physical,
            descriptors: ext::descriptor_buffer::Device::new(&self.raw, &raw),
            dynamic: ext::extended_dynamic_state2::Device::new(&self.raw, &raw),
            meshes: ext::mesh_shader::Device::new(&self.raw, &raw),
            feedback: ext::transform_feedback::Device::new(&self.raw, &raw),
            structures: khr::acceleration_structure::Device::new(&self.raw, &raw),
            rays: khr::ray_tracing_pipeline::Device::new(&self.raw, &raw),
            more_rays: khr::ray_tracing_maintenance1::Device::new(&self.raw, &raw),
            descriptor_sizes: self.properties(),
            subgroups: self.properties(),
            queue: unsafe { raw.get_device_queue(0, 0) },
            commands: unsafe { raw.allocate_command_buffers(&one) }?[0],
            pool,
            raw,
        })
    }
}

pub struct Device {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub raw: ash::Device,
    pub descriptors: ext::descriptor_buffer::Device,
    pub dynamic: ext::extended_dynamic_state2::Device,
    pub meshes: ext::mesh_shader::Device,
    pub feedback: ext::transform_feedback::Device,
    pub structures: khr::acceleration_structure::Device,
    pub rays: khr::ray_tracing_pipeline::Device,
    pub more_rays: khr::ray_tracing_maintenance1::Device,
    pub descriptor_sizes: vk::PhysicalDeviceDescriptorBufferPropertiesEXT<'static>,
    pub subgroups: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    queue: vk::Queue,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
}

impl Device {
    /// Runs what `record` adds, and makes all that it wrote visible to the host and to later submits.
    pub fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let (raw, commands) = (&self.raw, [self.commands]);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        let (before, after) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
        unsafe {
            raw.reset_command_pool(self.pool, Default::default())?;
            raw.begin_command_buffer(self.commands, &Default::default())?;
            record(self.commands);
            raw.cmd_pipeline_barrier(self.commands, before, after, Default::default(), &[barrier], &[], &[]);
            raw.end_command_buffer(self.commands)?;
            let submits = [vk::SubmitInfo::default().command_buffers(&commands)];
            raw.queue_submit(self.queue, &submits, vk::Fence::null())?;
            Ok(raw.queue_wait_idle(self.queue)?)
        }
    }

    /// What the device can do with buffers of a format.
    pub fn buffer_features(&self, format: vk::Format) -> vk::FormatFeatureFlags {
        unsafe { self.instance.get_physical_device_format_properties(self.physical, format) }.buffer_features
    }
}

type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>);

/// What was made for one script. It is destroyed last to first.
pub struct Objects<'a> {
    pub device: &'a Device,
    destructors: RefCell<Vec<Box<dyn FnOnce() + 'a>>>,
}

impl<'a> Objects<'a> {
    pub fn new(device: &'a Device) -> Self {
        Objects { device, destructors: RefCell::default() }
    }

    pub fn own<T: Copy + 'a>(&self, made: VkResult<T>, destroy: Destroy<T>) -> Result<T> {
        let handle = made?;
        self.at_end(move |device| unsafe { destroy(&device.raw, handle, None) });
        Ok(handle)
    }

    pub fn at_end(&self, destroy: impl FnOnce(&Device) + 'a) {
        let device = self.device;
        self.destructors.borrow_mut().push(Box::new(move || destroy(device)));
    }

    pub fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let device = self.device;
        let memory = unsafe { device.instance.get_physical_device_memory_properties(device.physical) };
        let suits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 != 0
                && memory.memory_types[index as usize].property_flags.contains(flags)
        };
        let mut address =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index((0..memory.memory_type_count).find(suits).context("no memory type suits")?)
            .push_next(&mut address);
        self.own(unsafe { device.raw.allocate_memory(&info, None) }, ash::Device::free_memory)
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        self.destructors.take().into_iter().rev().for_each(|destroy| destroy());
    }
}
