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

#define FOR_EACH_FUNCTION(DO)                                                                                     \
    DO(add, TOO_LARGE) DO(subtract, TOO_LARGE) DO(multiply, TOO_LARGE) DO(square, TOO_LARGE) DO(sqrt, TOO_LARGE)  \
    DO(exp, TOO_LARGE) DO(exp2, TOO_LARGE) DO(expm1, TOO_LARGE) DO(sinh, TOO_LARGE) DO(cosh, TOO_LARGE)           \
    DO(sin, TOO_LARGE) DO(cos, TOO_LARGE) DO(tan, TOO_LARGE) DO(arcsin, TOO_LARGE) DO(arccos, TOO_LARGE)          \
    DO(arccosh, TOO_LARGE) DO(fmod, TOO_LARGE) DO(remainder, TOO_LARGE)                                           \
    DO(log, EXACT) DO(log2, EXACT) DO(log10, EXACT) DO(log1p, EXACT) DO(arctanh, EXACT)                           \
    DO(power, EXACT_IF_FIRST_IS_ZERO) DO(reciprocal, EXACT_IF_FIRST_IS_ZERO) DO(divide, EXACT_IF_SECOND_IS_ZERO)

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
    int inputs;
    enum Infinity infinity;
};

// The output may be an input too, so each piece goes to a buffer first. A reduction or an accumulation
// reads what it has just written, and is left as it is.
enum { PIECE = 512 };
#define LOOP_PARAMETERS char **data, const npy_intp *counts, const npy_intp *steps, void *context
#define DEFINE_RUN(Float)                                                                                        \
    __attribute__((noinline)) static void run_##Float(const struct Watched *watched, LOOP_PARAMETERS) {          \
        int last = watched->inputs - 1, out = watched->inputs;                                                   \
        if (out == 2 && counts[0] > 1 && (steps[2] == 0 || data[2] == data[0] + steps[0]))                       \
            return watched->loop(data, counts, steps, context);                                                  \
        Float results[PIECE];                                                                                    \
        for (npy_intp done = 0; done < counts[0]; done += PIECE) {                                               \
            npy_intp count = Py_MIN(PIECE, counts[0] - done), piece_steps[] = {steps[0], steps[last], 0};        \
            char *a = data[0] + done * steps[0], *b = data[last] + done * steps[last], *piece[] = {a, b, NULL};  \
            piece[out] = (char *)results;                                                                        \
            piece_steps[out] = sizeof(Float);                                                                    \
            watched->loop(piece, &count, piece_steps, context);                                                  \
            char *to = data[out] + done * steps[out];                                                            \
            for (npy_intp i = 0, step = steps[out]; i < count; i++, to += step) {                                \
                if (__builtin_expect(!isfinite(results[i]), 0)) {                                                \
                    Float first = *(Float *)(a + i * steps[0]), second = *(Float *)(b + i * steps[last]);        \
                    npy__wasm_fenv_flags |= error_in(first, second, results[i], watched->infinity);              \
                }                                                                                                \
                *(Float *)to = results[i];                                                                       \
            }                                                                                                    \
        }                                                                                                        \
    }
DEFINE_RUN(float)
DEFINE_RUN(double)

// numpy lets a loop be replaced but not its context, so each needs a function of its own.
#define DEFINE_LOOP(name, Float, kind)                               \
    static struct Watched name##_##Float = {.infinity = kind};       \
    static void name##_##Float##_loop(LOOP_PARAMETERS) {             \
        run_##Float(&name##_##Float, data, counts, steps, context);  \
    }
#define DEFINE_LOOPS(name, kind) DEFINE_LOOP(name, float, kind) DEFINE_LOOP(name, double, kind)
FOR_EACH_FUNCTION(DEFINE_LOOPS)

static int watch(PyObject *functions, const char *name, int type, struct Watched *watched, PyUFuncGenericFunction loop) {
    PyUFuncObject *function = (PyUFuncObject *)PyObject_GetAttrString(functions, name);
    if (!function)
        return -1;
    watched->inputs = function->nin;
    return PyUFunc_ReplaceLoopBySignature(function, loop, (int[]){type, type, type}, &watched->loop);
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
    import_array1(-1);
    import_umath1(-1);
#define WATCH(name, kind)                                                          \
    if (watch(functions, #name, NPY_FLOAT, &name##_float, name##_float_loop) ||    \
        watch(functions, #name, NPY_DOUBLE, &name##_double, name##_double_loop))   \
        return -1;
    FOR_EACH_FUNCTION(WATCH)

    PyNumberMethods *methods = PyDoubleArrType_Type.tp_as_number;
    unwatched = *methods;
    methods->nb_multiply = watched_nb_multiply;
    methods->nb_true_divide = watched_nb_true_divide;
    function_for_nb_multiply = PyObject_GetAttrString(functions, "multiply");
    function_for_nb_true_divide = PyObject_GetAttrString(functions, "divide");
    return function_for_nb_multiply && function_for_nb_true_divide ? 0 : -1;
}
