//! Linear memory: the library's page, the program's arrays, the texts of traps, and any stack of frames.

use kir::ir::{Array, Type};
use rustc_hash::FxHashMap;
use wasm_encoder::{
    ConstExpr, DataSection, InstructionSink, MemArg, MemArgTarget, MemorySection, MemoryType,
};

const PAGE_BYTES: u64 = 65_536;

/// Words of the library's page: where the innermost frame starts, and how low one may start.
pub const STACK_POINTER_AT: u64 = 52;
pub const STACK_FLOOR_AT: u64 = STACK_POINTER_AT + 4;

/// What the stack has beyond one frame of each function. Pages that are never touched cost nothing.
const RECURSION_BYTES: u64 = 128 << 20;

/// An access of `width` bytes, at `offset` from the address on the stack.
pub fn at(offset: u64, width: u64) -> MemArg {
    MemArg { offset, align: width.ilog2(), target: MemArgTarget::Memory(0), ordering: None }
}

/// Where an array is.
#[derive(Clone, Copy)]
pub struct Region {
    base: u64,
    element: Type,
    /// Of one element: 1, 4 or 8 bytes.
    width: u64,
}

impl Region {
    /// An array of the library's, which spans the first page.
    pub fn first_page(array: &Array) -> Self {
        Self { base: 0, element: array.element.loaded_type(Type::I64), width: PAGE_BYTES / array.len }
    }

    fn access(self) -> MemArg {
        at(self.base, self.width)
    }

    /// Turns the index on the stack into what [`Self::load`] and [`Self::store`] take.
    pub fn address(self, sink: &mut InstructionSink) {
        sink.i32_wrap_i64();
        if self.width > 1 {
            sink.i32_const(self.width.ilog2() as i32).i32_shl();
        }
    }

    pub fn load(self, sink: &mut InstructionSink) {
        match (self.element, self.width) {
            (Type::F64, _) => sink.f64_load(self.access()),
            (Type::I64, 1) => sink.i64_load8_u(self.access()),
            (Type::I64, 4) => sink.i64_load32_u(self.access()),
            (Type::I64, _) => sink.i64_load(self.access()),
            _ => unreachable!("only `kir 1` comes here"),
        };
    }

    pub fn store(self, sink: &mut InstructionSink) {
        match (self.element, self.width) {
            (Type::F64, _) => sink.f64_store(self.access()),
            (Type::I64, 1) => sink.i64_store8(self.access()),
            (Type::I64, 4) => sink.i64_store32(self.access()),
            (Type::I64, _) => sink.i64_store(self.access()),
            _ => unreachable!("only `kir 1` comes here"),
        };
    }
}

pub struct Memory {
    is_shared: bool,
    arrays_end: u64,
    frames_bytes: u64,
    data: DataSection,
    texts: Vec<u8>,
    text_addresses: FxHashMap<String, u64>,
}

impl Memory {
    /// Another thread of Node's can then save the output when a signal comes. Not every engine takes it.
    pub fn shared() -> Self {
        Self { is_shared: true, ..Self::private() }
    }

    pub fn private() -> Self {
        Self {
            is_shared: false,
            arrays_end: PAGE_BYTES,
            frames_bytes: 0,
            data: DataSection::new(),
            texts: Vec::new(),
            text_addresses: FxHashMap::default(),
        }
    }

    /// Makes room for an array whose elements need `bits` bits. All arrays come before any text.
    pub fn array(&mut self, array: &Array, bits: u8) -> Region {
        let width = match bits {
            ..=8 => 1,
            9..=32 => 4,
            _ => 8,
        };
        let base = self.arrays_end.next_multiple_of(width);
        self.arrays_end = base + array.len * width;
        if !array.initial.is_empty() {
            let bytes = array
                .initial_values()
                .flat_map(|value| value.bits().to_le_bytes().into_iter().take(width as usize));
            self.data.active(0, &ConstExpr::i32_const(base as i32), bytes.collect::<Vec<_>>());
        }
        Region { base, element: array.element.loaded_type(Type::I64), width }
    }

    /// The address of a copy of `text`.
    pub fn text(&mut self, text: &str) -> u64 {
        *self.text_addresses.entry(text.into()).or_insert_with(|| {
            self.texts.extend(text.bytes());
            self.arrays_end + (self.texts.len() - text.len()) as u64
        })
    }

    pub fn add_frame(&mut self, bytes: u64) {
        self.frames_bytes += bytes;
    }

    pub fn finish(mut self) -> (MemorySection, DataSection) {
        let texts_end = self.arrays_end + self.texts.len() as u64;
        let stack_bytes = if self.frames_bytes > 0 { self.frames_bytes + RECURSION_BYTES } else { 0 };
        let pages = (texts_end + stack_bytes).div_ceil(PAGE_BYTES);
        if stack_bytes > 0 {
            let bounds = [pages * PAGE_BYTES, texts_end].map(|address| (address as u32).to_le_bytes());
            self.data.active(0, &ConstExpr::i32_const(STACK_POINTER_AT as i32), bounds.concat());
        }
        self.data.active(0, &ConstExpr::i32_const(self.arrays_end as i32), self.texts);
        let mut memories = MemorySection::new();
        memories.memory(MemoryType {
            minimum: pages,
            maximum: Some(pages),
            memory64: false,
            shared: self.is_shared,
            page_size_log2: None,
        });
        (memories, self.data)
    }
}
