//! The functions that C calls: `main`, the exports, and the constructor that readies the arrays.

use anyhow::Result;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::types::FunctionType;
use inkwell::values::{BasicValue, FunctionValue, PointerValue};
use kir::ir::{ArrayId, FuncId};
use kir_backends::c_toolchain;
use kir_backends::fence::REACH_BYTES;

use crate::unit::{C_CONVENTION, Elements, Growth, Place, Storage, Unit};

/// The constructor, and the flag that says that it has run.
#[derive(Clone, Copy)]
struct Fill<'c> {
    function: FunctionValue<'c>,
    is_done: PointerValue<'c>,
}

impl<'c> Unit<'c, '_> {
    pub(crate) fn define_ways_in(&self) -> Result<()> {
        let fill = if self.plan.layout.is_some() { None } else { self.define_fill()? };
        for (id, function) in self.plan.module.functions.iter_enumerated() {
            function.c_symbol().into_iter().try_for_each(|symbol| self.define_export(id, symbol, fill))?;
        }
        self.plan.module.entry.map_or(Ok(()), |entry| self.define_main(entry))
    }

    fn begin(&self, name: &str, ty: FunctionType<'c>, linkage: Linkage) -> FunctionValue<'c> {
        let function = self.add_function(name, ty, linkage);
        self.builder.position_at_end(self.context.append_basic_block(function, ""));
        function
    }

    /// Builds, in `function`, what is to happen only while the arrays are not filled.
    fn if_unfilled(
        &self,
        function: FunctionValue,
        fill: Fill,
        build: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let [unfilled, filled] =
            ["unfilled", "filled"].map(|name| self.context.append_basic_block(function, name));
        let is_done = self.builder.build_load(self.context.bool_type(), fill.is_done, "")?;
        self.builder.build_conditional_branch(is_done.into_int_value(), filled, unfilled)?;
        self.builder.position_at_end(unfilled);
        build()?;
        self.builder.build_unconditional_branch(filled)?;
        self.builder.position_at_end(filled);
        Ok(())
    }

    fn define_fill(&self) -> Result<Option<Fill<'c>>> {
        let arrays = self.plan.module.arrays.iter_enumerated();
        let arrays: Vec<_> = arrays.filter(|(_, array)| c_toolchain::is_filled_at_start(array)).collect();
        let pinned = self
            .arrays
            .iter_enumerated()
            .filter_map(|(id, array)| Some((id, array.growth.filter(|growth| growth.is_pinned)?)));
        if arrays.is_empty() && pinned.clone().next().is_none() {
            return Ok(None);
        }
        let (flag, yes) = (self.context.bool_type(), self.context.bool_type().const_all_ones());
        let is_done = self.module.add_global(flag, None, "kir.is_filled");
        is_done.set_linkage(Linkage::Internal);
        is_done.set_initializer(&flag.const_zero());
        let function =
            self.begin("kir.fill", self.context.void_type().fn_type(&[], false), Linkage::Internal);
        function.add_attribute(AttributeLoc::Function, self.attribute("noinline", 0));
        let fill = Fill { function, is_done: is_done.as_pointer_value() };
        self.if_unfilled(function, fill, || {
            for (id, array) in arrays {
                let values = self.elements(array, c_toolchain::initial_values(array).len());
                let size = values.get_type().size_of().expect("an array of numbers has a size");
                let source = self.read_only(&format!("{}.initial", array.name), values);
                let home = match self.arrays[id] {
                    Storage { growth: Some(growth), .. } => growth.first_home,
                    Storage { elements: Elements::At(Place::Static(home)), .. } => home,
                    _ => unreachable!("the glue fills the arrays of an instance"),
                };
                // Volatile, or LLVM may run the constructor itself and write out the whole array.
                self.call_helper(
                    "llvm.memcpy.p0.p0.i64",
                    &[home.into(), source.into(), size.into(), yes.into()],
                )?;
            }
            pinned.into_iter().try_for_each(|(id, growth)| self.pin(id, growth))?;
            Ok(self.builder.build_store(fill.is_done, yes).map(drop)?)
        })?;
        self.builder.build_return(None)?;

        let priority = self.context.i32_type().const_int(u16::MAX.into(), false);
        let no_data = self.pointer_type().const_null();
        let fields = [priority.into(), function.as_global_value().as_basic_value_enum(), no_data.into()];
        let entry = self.context.const_struct(&fields, false);
        let list = self.module.add_global(entry.get_type().array_type(1), None, "llvm.global_ctors");
        list.set_linkage(Linkage::Appending);
        list.set_initializer(&entry.get_type().const_array(&[entry]));
        Ok(Some(fill))
    }

    /// Moves the array to a mapping that can be extended in place. If there is none, it cannot grow.
    fn pin(&self, id: ArrayId, growth: Growth<'c>) -> Result<()> {
        let array = &self.plan.module.arrays[id];
        let used = array.len * self.element_size(array.element);
        let [used, none, needed] = [used, 0, used.max(1)].map(|bytes| self.int(bytes).into());
        let may_move = self.context.bool_type().const_zero().into();
        let mapping =
            self.call_helper("kir.move", &[growth.first_home.into(), used, none, needed, none, may_move])?;
        let mapping = mapping.expect("it gives the mapping").into_struct_value();
        for (index, place) in (0..).zip([growth.base, growth.mapped_bytes]) {
            self.builder.build_store(place, self.builder.build_extract_value(mapping, index, "")?)?;
        }
        Ok(())
    }

    /// It is weak, so that two libraries with the same export link.
    fn define_export(&self, id: FuncId, symbol: &str, fill: Option<Fill<'c>>) -> Result<()> {
        let export = self.begin(symbol, self.functions[id].get_type(), Linkage::WeakAny);
        if let Some(fill) = fill {
            self.if_unfilled(export, fill, || self.call(fill.function, &[]).map(drop))?;
        }
        let result = self.call(self.functions[id], &export.get_params())?;
        if !self.plan.is_library {
            self.call_helper("kir.hand_over", &[])?;
        }
        self.builder.build_return(result.as_ref().map(|result| result as &dyn BasicValue))?;
        Ok(())
    }

    fn define_main(&self, entry: FuncId) -> Result<()> {
        let mut entry = self.functions[entry];
        if entry.get_call_conventions() != C_CONVENTION {
            let wrapper = self.begin("kir.entry", entry.get_type(), Linkage::Internal);
            self.call(entry, &[])?;
            self.builder.build_return(None)?;
            entry = wrapper;
        }
        // Only code that nothing reaches can call an extern of this name.
        self.module
            .get_function("main")
            .inspect(|unused| unused.as_global_value().set_name("kir.unreached_main"));
        let int = self.context.i32_type();
        let main = self.begin(
            "main",
            int.fn_type(&[int.into(), self.pointer_type().into()], false),
            Linkage::External,
        );
        if self.plan.reads_arguments() {
            self.call_helper("kir.keep_arguments", &main.get_params())?;
        }
        self.call_helper("kir.start", &[])?;
        if let Some(growth) = self.plan.fence.and_then(|fence| self.arrays[fence.array].growth) {
            let start = self.builder.build_load(self.pointer_type(), growth.base, "")?;
            let mapped = self.builder.build_load(self.context.i64_type(), growth.mapped_bytes, "")?;
            self.call_helper("kir.fence", &[start, mapped, self.int(REACH_BYTES).into()])?;
        }
        match self.plan.stack.size {
            Some(size) => {
                let [usable, guard] = [size.usable_mib, size.guard_mib].map(|mib| self.int(mib << 20).into());
                let args = [entry.as_global_value().as_pointer_value().into(), usable, guard];
                self.call_helper("kir.run_on_stack", &args)?
            }
            None => self.call(entry, &[])?,
        };
        self.call_helper("kir.exit", &[self.int(0).into()])?;
        self.builder.build_unreachable()?;
        Ok(())
    }
}
