/* irtool's C API. Generated from cli/capi/src by scripts/bless; docs/builder.md is its manual. */

#ifndef IRTOOL_H
#define IRTOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What every call gives. Unless it is OK, `irtool_message` says more.
typedef enum IrtoolStatus {
  IRTOOL_STATUS_OK = 0,
  // A builder, module or id that is null, stale, of another kind, or another builder's.
  IRTOOL_STATUS_BAD_HANDLE,
  // A null pointer, text that is not UTF-8, or a name that there is nothing of.
  IRTOOL_STATUS_BAD_ARGUMENT,
  // The builder, the verifier or a reader has refused the IR.
  IRTOOL_STATUS_INVALID_IR,
  // A pass or a back end could not do its work.
  IRTOOL_STATUS_FAILED,
  // The program ran, and trapped.
  IRTOOL_STATUS_TRAP,
  // A bug in irtool.
  IRTOOL_STATUS_PANIC,
} IrtoolStatus;

// An operand. Make one with the `irtool_arg_` functions.
typedef struct IrtoolArg {
  uint32_t tag;
  uint64_t bits;
  const char *kinds;
} IrtoolArg;

// A node of one builder. Where one is optional, 0 stands for none.
typedef uint64_t IrtoolId;

// A type: its kinds as the text form spells them, such as "int|str", and the shape of its records or 0.
typedef struct IrtoolType {
  const char *kinds;
  IrtoolId shape;
} IrtoolType;

typedef uint64_t IrtoolBuilder;

typedef uint64_t IrtoolModule;

// Bytes that irtool owns, with a zero after them. They last until the thread's next call that gives bytes.
typedef struct IrtoolBytes {
  const char *data;
  size_t length;
} IrtoolBytes;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

struct IrtoolArg irtool_arg_unit(void);

struct IrtoolArg irtool_arg_bool(bool value);

struct IrtoolArg irtool_arg_int(int64_t value);

struct IrtoolArg irtool_arg_num(double value);

// A value, text, slot or symbol.
struct IrtoolArg irtool_arg_id(IrtoolId id);

// The second operand of `is`.
struct IrtoolArg irtool_arg_type(struct IrtoolType type_);

enum IrtoolStatus irtool_builder_new(IrtoolBuilder *builder);

// For a builder that is not to be finished.
enum IrtoolStatus irtool_builder_free(IrtoolBuilder builder);

// Gives a verified module, or every error in the message. Either way the builder is freed.
enum IrtoolStatus irtool_builder_finish(IrtoolBuilder builder, IrtoolModule *module);

// An id that any call may name, and that one call must define.
enum IrtoolStatus irtool_reserve(IrtoolBuilder builder, IrtoolId *reserved);

// A string constant, from UTF-8.
enum IrtoolStatus irtool_text(IrtoolBuilder builder, const char *utf8, IrtoolId *text);

// A string constant, from UTF-16 that need not be well formed.
enum IrtoolStatus irtool_text_utf16(IrtoolBuilder builder, const uint16_t *units, size_t count, IrtoolId *text);

// What a value, slot or block is to be printed as.
enum IrtoolStatus irtool_name(IrtoolBuilder builder, IrtoolId local, const char *name);

// Says where the next statements come from, for backtraces. A null `function` says that it is not known.
enum IrtoolStatus irtool_locate(IrtoolBuilder builder, const char *function, uint32_t line);

// `parent` is the function that it is nested in, and `frame` the shape of the variables that it shares with those
// nested in it. Each may be 0.
enum IrtoolStatus irtool_define_function(IrtoolBuilder builder,
                                         IrtoolId function,
                                         const char *name,
                                         struct IrtoolType result,
                                         bool is_entry,
                                         bool is_inline,
                                         IrtoolId parent,
                                         IrtoolId frame);

// The function's next parameter.
enum IrtoolStatus irtool_define_param(IrtoolBuilder builder,
                                      IrtoolId param,
                                      IrtoolId function,
                                      struct IrtoolType type_);

// `effects` is words of the text form with spaces between them, such as "reads io".
enum IrtoolStatus irtool_define_extern(IrtoolBuilder builder,
                                       IrtoolId external,
                                       const char *name,
                                       const struct IrtoolType *params,
                                       size_t count,
                                       struct IrtoolType result,
                                       const char *effects);

// A kind of record.
enum IrtoolStatus irtool_define_shape(IrtoolBuilder builder, IrtoolId shape, const char *name);

// A global, or a field if `shape` is not 0. `access` is "const", "var" or "shared".
//
// If `is_list` it starts as a list of the `count` operands. Otherwise `count` is 1 for a constant, or 0 for a field
// that gets its value from `new`, or for a global that starts as a new record of its type's shape.
enum IrtoolStatus irtool_define_cell(IrtoolBuilder builder,
                                     IrtoolId cell,
                                     IrtoolId shape,
                                     const char *name,
                                     const char *access,
                                     struct IrtoolType type_,
                                     bool is_list,
                                     const struct IrtoolArg *start,
                                     size_t count);

enum IrtoolStatus irtool_define_slot(IrtoolBuilder builder, IrtoolId slot, IrtoolId function, struct IrtoolType type_);

// The function's next block, open for statements. The first is its entry.
enum IrtoolStatus irtool_define_block(IrtoolBuilder builder, IrtoolId block, IrtoolId function, bool is_cold);

// Appends `value = op operands`. For `call` and `new`, the first operand is the callee or shape. If the type's
// `kinds` is null, the value has the type that follows from what is defined so far.
enum IrtoolStatus irtool_define_value(IrtoolBuilder builder,
                                      IrtoolId value,
                                      IrtoolId block,
                                      struct IrtoolType type_,
                                      const char *op,
                                      const struct IrtoolArg *operands,
                                      size_t count);

// Appends a phi that takes `inputs[i]` when control comes from `predecessors[i]`.
enum IrtoolStatus irtool_define_phi(IrtoolBuilder builder,
                                    IrtoolId value,
                                    IrtoolId block,
                                    struct IrtoolType type_,
                                    const IrtoolId *predecessors,
                                    const struct IrtoolArg *inputs,
                                    size_t count);

enum IrtoolStatus irtool_assign(IrtoolBuilder builder, IrtoolId block, IrtoolId slot, struct IrtoolArg value);

enum IrtoolStatus irtool_jump(IrtoolBuilder builder, IrtoolId block, IrtoolId target);

enum IrtoolStatus irtool_branch(IrtoolBuilder builder,
                                IrtoolId block,
                                struct IrtoolArg condition,
                                IrtoolId if_true,
                                IrtoolId if_false);

// The last target is taken if the index is that of no other.
enum IrtoolStatus irtool_switch(IrtoolBuilder builder,
                                IrtoolId block,
                                struct IrtoolArg index,
                                const IrtoolId *targets,
                                size_t count);

enum IrtoolStatus irtool_return(IrtoolBuilder builder, IrtoolId block, struct IrtoolArg value);

enum IrtoolStatus irtool_trap(IrtoolBuilder builder, IrtoolId block, struct IrtoolArg message);

// The host section: the front end that is to run the module, and lines of text for it.
enum IrtoolStatus irtool_set_host(IrtoolBuilder builder, const char *name, const char *text);

// The module's one linear memory, which starts with `size` bytes and may grow to `max_size`.
enum IrtoolStatus irtool_define_memory(IrtoolBuilder builder, uint64_t size, uint64_t max_size);

// Adds initial contents to the memory. The bytes are copied.
enum IrtoolStatus irtool_add_data(IrtoolBuilder builder, uint64_t address, const uint8_t *bytes, size_t count);

// Defines a function that takes an index and then `params`, and calls the target at that index with them. Any other
// index traps. The verifier checks each target's signature.
enum IrtoolStatus irtool_function_table(IrtoolBuilder builder,
                                        const char *name,
                                        const struct IrtoolType *params,
                                        size_t param_count,
                                        struct IrtoolType result,
                                        const IrtoolId *targets,
                                        size_t target_count,
                                        IrtoolId *table);

// Reads the bytes of any file that irtool knows. `name` stands in messages, and its extension picks the front end.
enum IrtoolStatus irtool_module_read(const char *name, const char *data, size_t length, IrtoolModule *module);

enum IrtoolStatus irtool_module_free(IrtoolModule module);

enum IrtoolStatus irtool_module_verify(IrtoolModule module);

// Runs the passes of a level, and then `passes`, such as "ssa,inline<anywhere=40>". A failure changes nothing.
enum IrtoolStatus irtool_module_optimise(IrtoolModule module, uint32_t opt_level, const char *passes);

// `form` is "ir", "irb", "json" or "dot".
enum IrtoolStatus irtool_module_print(IrtoolModule module, const char *form, struct IrtoolBytes *printed);

// Compiles a copy of the module for "interp", "cranelift" or "llvm", checking its claims, and runs it. `output` gets
// what it prints, also if it traps. A Scratch project runs in deterministic mode and without its pictures, so one
// that senses pixels traps.
enum IrtoolStatus irtool_module_run(IrtoolModule module,
                                    const char *backend,
                                    uint32_t opt_level,
                                    const char *const *arguments,
                                    size_t count,
                                    struct IrtoolBytes *output);

// Why this thread's last call failed, or empty text. It lasts until the thread's next call.
const char *irtool_message(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* IRTOOL_H */
