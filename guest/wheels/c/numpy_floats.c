// Lets numpy warn of a division by zero, an overflow or an invalid value, and raise under `np.errstate`.
//
// Natively it reads the processor's floating-point flags. WebAssembly has none, so the error is worked
// out from a result that is not finite although the operands were.

#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <Python.h>
#include <math.h>
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>
#include <numpy/ufuncobject.h>

// numpy's stand-in for the flags. All its modules must share this one copy.
int npy__wasm_fenv_flags;
enum { INVALID = 1, DIVIDED_BY_ZERO = 2, OVERFLOWED = 4 };

// Whether an infinite result is exact, as that of log(0) is, or only too large.
enum Infinity { TOO_LARGE, EXACT, EXACT_IF_FIRST_IS_ZERO, EXACT_IF_SECOND_IS_ZERO };

static const struct {
    const char *name;
    enum Infinity infinity;
} WATCHED[] = {
    {"add"}, {"subtract"}, {"multiply"}, {"square"}, {"sqrt"}, {"exp"}, {"exp2"}, {"expm1"}, {"sinh"}, {"cosh"},
    {"sin"}, {"cos"}, {"tan"}, {"arcsin"}, {"arccos"}, {"arccosh"}, {"fmod"}, {"remainder"},
    {"log", EXACT}, {"log2", EXACT}, {"log10", EXACT}, {"log1p", EXACT}, {"arctanh", EXACT},
    {"power", EXACT_IF_FIRST_IS_ZERO}, {"reciprocal", EXACT_IF_FIRST_IS_ZERO}, {"divide", EXACT_IF_SECOND_IS_ZERO},
};

static int error_in(double a, double b, double result, enum Infinity infinity) {
    if (isnan(result))
        return isnan(a) || isnan(b) ? 0 : INVALID;
    if (isfinite(result) || !isfinite(a) || !isfinite(b))
        return 0;
    int is_exact = infinity == EXACT || (infinity == EXACT_IF_FIRST_IS_ZERO && a == 0) ||
                   (infinity == EXACT_IF_SECOND_IS_ZERO && b == 0);
    return is_exact ? DIVIDED_BY_ZERO : OVERFLOWED;
}

struct Watched {
    PyUFuncGenericFunction loop;
    void *data;
    int inputs;
    enum Infinity infinity;
};

// The output may be an input too, so each piece goes to a buffer first. A reduction or an accumulation
// reads what it has just written, and is left as it is.
enum { PIECE = 512 };
#define DEFINE_LOOP(Float)                                                                                      \
    static void Float##_loop(char **data, const npy_intp *counts, const npy_intp *steps, void *context) {       \
        const struct Watched *watched = context;                                                                \
        int last = watched->inputs - 1, out = watched->inputs;                                                  \
        if (out == 2 && counts[0] > 1 && (steps[2] == 0 || data[2] == data[0] + steps[0]))                      \
            return watched->loop(data, counts, steps, watched->data);                                           \
        Float results[PIECE];                                                                                   \
        for (npy_intp done = 0; done < counts[0]; done += PIECE) {                                              \
            npy_intp count = Py_MIN(PIECE, counts[0] - done), piece_steps[] = {steps[0], steps[last], 0};       \
            char *a = data[0] + done * steps[0], *b = data[last] + done * steps[last], *piece[] = {a, b, NULL}; \
            piece[out] = (char *)results;                                                                       \
            piece_steps[out] = sizeof(Float);                                                                   \
            watched->loop(piece, &count, piece_steps, watched->data);                                           \
            char *to = data[out] + done * steps[out];                                                           \
            for (npy_intp i = 0, step = steps[out]; i < count; i++, to += step) {                               \
                if (__builtin_expect(results[i] - results[i] != 0, 0))                                          \
                    npy__wasm_fenv_flags |= error_in(*(Float *)(a + i * steps[0]), *(Float *)(b + i * steps[last]), \
                                                     results[i], watched->infinity);                            \
                *(Float *)to = results[i];                                                                      \
            }                                                                                                   \
        }                                                                                                       \
    }
DEFINE_LOOP(float)
DEFINE_LOOP(double)

static int watch_loops(PyUFuncObject *function, enum Infinity infinity) {
    for (int i = 0; i < function->ntypes; i++) {
        const char *types = function->types + i * function->nargs;
        int is_uniform = types[0] == types[function->nin - 1] && types[0] == types[function->nin];
        if (!is_uniform || (types[0] != NPY_FLOAT && types[0] != NPY_DOUBLE))
            continue;
        struct Watched *watched = malloc(sizeof *watched);
        if (!watched)
            return PyErr_NoMemory(), -1;
        *watched = (struct Watched){function->functions[i], function->data[i], function->nin, infinity};
        ((PyUFuncGenericFunction *)function->functions)[i] = types[0] == NPY_FLOAT ? float_loop : double_loop;
        ((void **)function->data)[i] = watched;
    }
    return 0;
}

// Scalars do not use the loops. When a result is not finite, the function for arrays works it out again.
#define DEFINE_SCALAR_METHOD(method)                                                                  \
    static PyObject *function_for_##method;                                                           \
    static PyObject *watched_##method(PyObject *a, PyObject *b) {                                     \
        PyObject *result = unwatched.method(a, b);                                                    \
        if (!result || !PyArray_IsScalar(result, Double) || isfinite(PyArrayScalar_VAL(result, Double))) \
            return result;                                                                            \
        Py_DECREF(result);                                                                            \
        return PyObject_CallFunctionObjArgs(function_for_##method, a, b, NULL);                       \
    }
static PyNumberMethods unwatched;
DEFINE_SCALAR_METHOD(nb_multiply)
DEFINE_SCALAR_METHOD(nb_true_divide)

int watch_float_errors(PyObject *functions) {
    for (size_t i = 0; i < sizeof WATCHED / sizeof *WATCHED; i++) {
        PyObject *function = PyObject_GetAttrString(functions, WATCHED[i].name);
        if (!function || watch_loops((PyUFuncObject *)function, WATCHED[i].infinity))
            return -1;
    }
    import_array1(-1);
    PyNumberMethods *methods = PyDoubleArrType_Type.tp_as_number;
    unwatched = *methods;
    methods->nb_multiply = watched_nb_multiply;
    methods->nb_true_divide = watched_nb_true_divide;
    function_for_nb_multiply = PyObject_GetAttrString(functions, "multiply");
    function_for_nb_true_divide = PyObject_GetAttrString(functions, "divide");
    return function_for_nb_multiply && function_for_nb_true_divide ? 0 : -1;
}
