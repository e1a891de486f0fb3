//! Compiles two functions with Cranelift, and describes them with what it reports: source
//! locations become lines, and value labels become variables.

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, Signature, SourceLoc, Value, ValueLabel};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{settings, CompiledCode, Context, LabelValueLoc};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use jitreg::{Backtrace, Code, InlineId, Kind, Place, Registration, Type, Unwind, Variable};
use std::{mem, ptr};

const FILE: &str = "shop.toy";
const SOURCE: &str = "\
fn total(price, count):
    sum = price * count
    tax = tax_on(sum, price)
    return sum + tax + count

fn checkout(price, count):
    extra = count + 1
    due = total(price, extra)
    return due - extra
";

/// Each function of the toy language takes two integers, and returns one.
type Function = extern "C" fn(i64, i64) -> i64;

struct Builder<'a> {
    ir: FunctionBuilder<'a>,
    /// By value label.
    names: Vec<&'static str>,
}

impl Builder<'_> {
    fn line(&mut self, line: u32) -> &mut Self {
        self.ir.set_srcloc(SourceLoc::new(line));
        self
    }

    fn name(&mut self, name: &'static str, value: Value) {
        self.ir
            .set_val_label(value, ValueLabel::new(self.names.len()));
        self.names.push(name);
    }

    fn call(&mut self, callee: Function, arguments: [Value; 2]) -> Value {
        let signature = self.ir.import_signature(self.ir.func.signature.clone());
        let address = self.ir.ins().iconst(I64, callee as usize as i64);
        let call = self.ir.ins().call_indirect(signature, address, &arguments);
        self.ir.inst_results(call)[0]
    }
}

fn make_executable(bytes: &[u8]) -> *const u8 {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    unsafe {
        let start = libc::mmap(ptr::null_mut(), bytes.len(), libc::PROT_WRITE, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        start.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len());
        assert_eq!(
            libc::mprotect(start, bytes.len(), libc::PROT_READ | libc::PROT_EXEC),
            0
        );
        start.cast()
    }
}

/// All that a Cranelift user needs of jitreg.
fn describe<'a>(
    code: &mut Code<'a>,
    compiled: &'a CompiledCode,
    isa: &dyn TargetIsa,
    names: &[&str],
) {
    // Cranelift's own unwind information leaves out the epilogues.
    code.kind(Kind::Optimized)
        .unwind(Unwind::Infer(compiled.code_buffer()));
    for range in compiled.buffer.get_srclocs_sorted() {
        if !range.loc.is_default() {
            code.position(range.start, range.loc.bits(), 0, InlineId::NONE);
        }
    }
    let place = |location| match location {
        LabelValueLoc::Reg(reg) => {
            Place::Register(isa.map_regalloc_reg_to_dwarf(reg).unwrap().into())
        }
        LabelValueLoc::CFAOffset(offset) => Place::Frame(offset),
    };
    let size = compiled.code_buffer().len() as u32;
    for (label, name) in names.iter().enumerate() {
        let ranges = compiled.value_labels_ranges.get(&ValueLabel::new(label));
        let locations: Vec<_> = ranges
            .into_iter()
            .flatten()
            .map(|range| (range.start..range.end.min(size), place(range.loc)))
            .collect();
        code.variable(Variable {
            name,
            of: Type::I64,
            is_argument: label < 2,
            locations: &locations,
            ..Default::default()
        });
    }
}

fn compile(
    isa: &dyn TargetIsa,
    name: &str,
    line: u32,
    body: impl FnOnce(&mut Builder, Value, Value) -> Value,
) -> jitreg::Result<(Function, Registration)> {
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params = vec![AbiParam::new(I64); 2];
    signature.returns = vec![AbiParam::new(I64)];
    let mut function = ir::Function::with_name_signature(Default::default(), signature);
    function.collect_debug_info();

    let mut scratch = FunctionBuilderContext::new();
    let ir = FunctionBuilder::new(&mut function, &mut scratch);
    let mut builder = Builder {
        ir,
        names: Vec::new(),
    };
    let entry = builder.ir.create_block();
    builder.ir.append_block_params_for_function_params(entry);
    builder.ir.switch_to_block(entry);
    builder.ir.seal_block(entry);
    let [price, count] = [0, 1].map(|index| builder.ir.block_params(entry)[index]);
    builder.line(line).name("price", price);
    builder.name("count", count);
    let result = body(&mut builder, price, count);
    builder.ir.ins().return_(&[result]);
    let Builder { ir, names } = builder;
    ir.finalize();

    let mut context = Context::for_function(function);
    let compiled = context.compile(isa, &mut Default::default()).unwrap();
    let start = make_executable(compiled.code_buffer());
    let mut code = Code::new(name, start, compiled.code_buffer().len());
    describe(
        code.source(FILE, line).returns(Type::I64),
        compiled,
        isa,
        &names,
    );
    Ok((
        unsafe { mem::transmute::<*const u8, Function>(start) },
        code.register()?,
    ))
}

extern "C" fn tax_on(sum: i64, _price: i64) -> i64 {
    for call in Backtrace::capture().calls() {
        println!("called from {} at line {}", call.name, call.line);
    }
    sum / 10
}

fn main() -> jitreg::Result<()> {
    let flags = settings::Flags::new(settings::builder());
    let isa = cranelift_native::builder().unwrap().finish(flags).unwrap();
    jitreg::add_source(FILE, SOURCE)?;

    let (total, _kept) = compile(&*isa, "total", 1, |builder, price, count| {
        let sum = builder.line(2).ir.ins().imul(price, count);
        builder.name("sum", sum);
        let tax = builder.line(3).call(tax_on, [sum, price]);
        builder.name("tax", tax);
        let gross = builder.line(4).ir.ins().iadd(sum, tax);
        builder.ir.ins().iadd(gross, count)
    })?;
    let (checkout, _kept) = compile(&*isa, "checkout", 6, |builder, price, count| {
        let extra = builder.line(7).ir.ins().iadd_imm(count, 1);
        builder.name("extra", extra);
        let due = builder.line(8).call(total, [price, extra]);
        builder.name("due", due);
        builder.line(9).ir.ins().isub(due, extra)
    })?;
    println!("{}", checkout(25, 3));
    Ok(())
}
