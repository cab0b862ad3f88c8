/* Builds a loop whose phis name values that are defined later, optimises it, and runs it on each back end that is
 * named on the command line. Then it misuses the API, and sees each misuse refused. */
#include <irtool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(status, call) expect((call) == IRTOOL_STATUS_##status, #call)
#define OK(call) EXPECT(OK, call)
#define ID irtool_arg_id

static const IrtoolType INT = {"int", 0};
static const IrtoolType INFERRED = {NULL, 0};

static void expect(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n%s\n", what, irtool_message());
        exit(1);
    }
}

static IrtoolId reserve(IrtoolBuilder b) {
    IrtoolId id;
    OK(irtool_reserve(b, &id));
    return id;
}

static IrtoolModule build_factorial(void) {
    IrtoolBuilder b;
    OK(irtool_builder_new(&b));
    IrtoolId function = reserve(b), n = reserve(b), entry = reserve(b), loop = reserve(b), done = reserve(b);
    IrtoolId i = reserve(b), product = reserve(b), next_i = reserve(b), next_product = reserve(b), again = reserve(b);

    OK(irtool_define_function(b, function, "main", INT, false, false, 0, 0));
    OK(irtool_define_param(b, n, function, INT));
    OK(irtool_name(b, product, "product"));
    OK(irtool_define_block(b, entry, function, false));
    OK(irtool_jump(b, entry, loop));

    OK(irtool_define_block(b, loop, function, false));
    IrtoolId from[] = {entry, loop};
    OK(irtool_define_phi(b, i, loop, INT, from, (IrtoolArg[]){irtool_arg_int(1), ID(next_i)}, 2));
    OK(irtool_define_phi(b, product, loop, INT, from, (IrtoolArg[]){irtool_arg_int(1), ID(next_product)}, 2));
    OK(irtool_define_value(b, next_product, loop, INT, "mul", (IrtoolArg[]){ID(product), ID(i)}, 2));
    OK(irtool_define_value(b, next_i, loop, INT, "add", (IrtoolArg[]){ID(i), irtool_arg_int(1)}, 2));
    OK(irtool_define_value(b, again, loop, INFERRED, "le", (IrtoolArg[]){ID(next_i), ID(n)}, 2));
    OK(irtool_branch(b, loop, ID(again), loop, done));

    IrtoolId share = reserve(b);
    OK(irtool_define_block(b, done, function, false));
    OK(irtool_define_value(b, reserve(b), done, INFERRED, "print", (IrtoolArg[]){ID(next_product)}, 1));
    OK(irtool_locate(b, "main", 7));
    OK(irtool_define_value(b, share, done, INT, "div", (IrtoolArg[]){ID(next_product), ID(n)}, 2));
    OK(irtool_return(b, done, ID(share)));

    IrtoolModule module;
    OK(irtool_builder_finish(b, &module));
    EXPECT(BAD_HANDLE, irtool_reserve(b, &n));
    return module;
}

/* The calls that the factorial has no use for. */
static void build_the_rest(void) {
    IrtoolBuilder b;
    OK(irtool_builder_new(&b));
    IrtoolId function = reserve(b), shape = reserve(b), items = reserve(b), box = reserve(b), slot = reserve(b);
    IrtoolId entry = reserve(b), fail = reserve(b), word, half;
    OK(irtool_text(b, "word", &word));
    OK(irtool_text_utf16(b, (uint16_t[]){0xd800}, 1, &half));
    IrtoolArg start[] = {ID(half), irtool_arg_num(0.5), irtool_arg_bool(true), irtool_arg_unit()};
    OK(irtool_define_cell(b, items, shape, "items", "const", (IrtoolType){"list", 0}, true, start, 4));
    OK(irtool_define_cell(b, box, 0, "box", "var", (IrtoolType){"record", shape}, false, NULL, 0));
    OK(irtool_define_shape(b, shape, "Box"));
    OK(irtool_define_extern(b, reserve(b), "outside", &INT, 1, INT, "reads io"));
    OK(irtool_define_extern(b, reserve(b), "both", (IrtoolType[]){INT, INT}, 2, INT, "reads argmem commutes"));
    OK(irtool_define_function(b, function, "f", INT, true, false, 0, 0));
    OK(irtool_define_slot(b, slot, function, (IrtoolType){"int|str", 0}));
    OK(irtool_define_block(b, entry, function, false));
    OK(irtool_assign(b, entry, slot, ID(word)));
    OK(irtool_define_value(b, reserve(b), entry, INFERRED, "is", (IrtoolArg[]){ID(word), irtool_arg_type(INT)}, 2));
    OK(irtool_switch(b, entry, irtool_arg_int(0), &fail, 1));
    OK(irtool_define_block(b, fail, function, true));
    OK(irtool_trap(b, fail, ID(word)));
    OK(irtool_set_host(b, "nobody", "line\n"));

    IrtoolModule module;
    IrtoolBytes text;
    OK(irtool_builder_finish(b, &module));
    OK(irtool_module_print(module, "ir", &text));
    const char *lines[] = {"[\"\\ud800\", 0.5, true, ()]", "record<@Box> = new @Box", "(int) -> int reads io",
                           "false = is \"word\", int", "cold b0:\n    trap \"word\"", ">> line",
                           "(int, int) -> int reads argmem commutes"};
    for (size_t at = 0; at < sizeof lines / sizeof *lines; at++) {
        expect(strstr(text.data, lines[at]), lines[at]);
    }
    OK(irtool_module_free(module));
}

/* A function that prints a parameter of the one that it is nested in. */
static void build_nested(const char *backend) {
    IrtoolBuilder b;
    OK(irtool_builder_new(&b));
    IrtoolId outer = reserve(b), inner = reserve(b), frame = reserve(b), variable = reserve(b), value = reserve(b);
    IrtoolId outer_entry = reserve(b), inner_entry = reserve(b);
    OK(irtool_define_shape(b, frame, "main.vars"));
    OK(irtool_define_cell(b, variable, frame, "n", "var", INT, false, NULL, 0));
    OK(irtool_define_function(b, outer, "main", INT, false, false, 0, frame));
    OK(irtool_define_param(b, reserve(b), outer, INT));
    OK(irtool_define_block(b, outer_entry, outer, false));
    OK(irtool_define_value(b, reserve(b), outer_entry, INFERRED, "call", (IrtoolArg[]){ID(inner)}, 1));
    OK(irtool_return(b, outer_entry, irtool_arg_int(0)));
    OK(irtool_define_function(b, inner, "show", INT, false, false, outer, 0));
    OK(irtool_define_block(b, inner_entry, inner, false));
    OK(irtool_define_value(b, value, inner_entry, INFERRED, "load", (IrtoolArg[]){ID(variable)}, 1));
    OK(irtool_define_value(b, reserve(b), inner_entry, INFERRED, "print", (IrtoolArg[]){ID(value)}, 1));
    OK(irtool_return(b, inner_entry, ID(value)));

    IrtoolModule module;
    IrtoolBytes output;
    OK(irtool_builder_finish(b, &module));
    OK(irtool_module_run(module, backend, 0, (const char *[]){"7"}, 1, &output));
    expect(strcmp(output.data, "7\n") == 0, "the nested function prints its parent's parameter");
    OK(irtool_module_free(module));
}

/* Calls a function through a table, and that function reads the linear memory. */
static void build_memory(const char *backend) {
    IrtoolBuilder b;
    OK(irtool_builder_new(&b));
    OK(irtool_define_memory(b, 16, 16));
    OK(irtool_add_data(b, 14, (const uint8_t[]){0, 1}, 2));

    IrtoolId peek = reserve(b), address = reserve(b), peek_entry = reserve(b), loaded = reserve(b), table;
    OK(irtool_define_function(b, peek, "peek", INT, false, false, 0, 0));
    OK(irtool_define_param(b, address, peek, INT));
    OK(irtool_define_block(b, peek_entry, peek, false));
    OK(irtool_define_value(b, loaded, peek_entry, INT, "mem_load", (IrtoolArg[]){ID(address), irtool_arg_int(2)}, 2));
    OK(irtool_return(b, peek_entry, ID(loaded)));
    OK(irtool_function_table(b, "table", &INT, 1, INT, &peek, 1, &table));

    IrtoolId function = reserve(b), entry = reserve(b), result = reserve(b);
    IrtoolArg call[] = {ID(table), irtool_arg_int(0), irtool_arg_int(14)};
    OK(irtool_define_function(b, function, "main", INT, false, false, 0, 0));
    OK(irtool_define_block(b, entry, function, false));
    OK(irtool_define_value(b, result, entry, INFERRED, "call", call, 3));
    OK(irtool_define_value(b, reserve(b), entry, INFERRED, "print", (IrtoolArg[]){ID(result)}, 1));
    OK(irtool_return(b, entry, ID(result)));

    IrtoolModule module;
    IrtoolBytes output;
    OK(irtool_builder_finish(b, &module));
    OK(irtool_module_run(module, backend, 0, NULL, 0, &output));
    expect(strcmp(output.data, "256\n") == 0, "the data is loaded");
    OK(irtool_module_free(module));
}

static void misuse(IrtoolModule module) {
    IrtoolBuilder b, other;
    IrtoolModule none;
    IrtoolBytes bytes;
    OK(irtool_builder_new(&b));
    OK(irtool_builder_new(&other));
    IrtoolId function = reserve(b);

    EXPECT(BAD_HANDLE, irtool_module_verify(0));
    EXPECT(BAD_HANDLE, irtool_module_verify(b));
    EXPECT(BAD_HANDLE, irtool_builder_free(module));
    EXPECT(BAD_HANDLE, irtool_define_block(b, reserve(other), function, false));
    EXPECT(BAD_HANDLE, irtool_define_block(b, 0, function, false));
    EXPECT(BAD_ARGUMENT, irtool_reserve(b, NULL));
    EXPECT(BAD_ARGUMENT, irtool_define_function(b, function, NULL, INT, false, false, 0, 0));
    EXPECT(BAD_ARGUMENT, irtool_define_function(b, function, "\xff", INT, false, false, 0, 0));
    EXPECT(BAD_ARGUMENT, irtool_define_function(b, function, "f", (IrtoolType){"integer", 0}, false, false, 0, 0));
    EXPECT(BAD_ARGUMENT, irtool_return(b, function, (IrtoolArg){0}));
    EXPECT(BAD_ARGUMENT, irtool_module_optimise(module, 0, "inlin"));
    EXPECT(BAD_ARGUMENT, irtool_module_run(module, "gcc", 2, NULL, 0, &bytes));
    OK(irtool_define_function(b, function, "f", INT, false, false, 0, 0));
    EXPECT(INVALID_IR, irtool_define_function(b, function, "g", INT, false, false, 0, 0));
    EXPECT(BAD_ARGUMENT, irtool_add_data(b, 0, NULL, 1));
    OK(irtool_define_memory(b, 0, 0));
    EXPECT(INVALID_IR, irtool_define_memory(b, 8, 8));

    EXPECT(INVALID_IR, irtool_builder_finish(b, &none));
    expect(none == 0 && strstr(irtool_message(), "[foreign-id]") && strstr(irtool_message(), "[unfinished]"), "all errors");
    EXPECT(INVALID_IR, irtool_module_read("bad.ir", "func", 4, &none));
    OK(irtool_builder_free(other));
    EXPECT(BAD_HANDLE, irtool_builder_free(other));
}

int main(int count, char **backends) {
    IrtoolModule built = build_factorial(), module;
    IrtoolBytes bytes;
    OK(irtool_module_optimise(built, 1, "unssa,inline<anywhere=40>"));
    OK(irtool_module_print(built, "irb", &bytes));
    OK(irtool_module_read("factorial.irb", bytes.data, bytes.length, &module));
    OK(irtool_module_verify(module));
    OK(irtool_module_print(module, "ir", &bytes));
    expect(strstr(bytes.data, "%product: int = phi"), "the text has the phi");

    for (int at = 1; at < count; at++) {
        OK(irtool_module_run(module, backends[at], 2, (const char *[]){"10"}, 1, &bytes));
        expect(strcmp(bytes.data, "3628800\n") == 0, "10! is printed");
        printf("%s: %s", backends[at], bytes.data);
        EXPECT(TRAP, irtool_module_run(module, backends[at], 2, (const char *[]){"0"}, 1, &bytes));
        expect(strcmp(irtool_message(), "division by zero\n  at @main, line 7") == 0, "the trap has its backtrace");
        build_nested(backends[at]);
        build_memory(backends[at]);
    }

    build_the_rest();
    misuse(module);
    OK(irtool_module_free(built));
    OK(irtool_module_free(module));
    EXPECT(BAD_HANDLE, irtool_module_verify(module));
    return 0;
}
