// The module `numpy._core._checks`. Importing it makes signed 32-bit arithmetic raise where it would wrap.
//
// Indices and counts have 32 bits here and 64 natively, so arithmetic that is right natively could
// otherwise go wrong without a word.

#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <Python.h>
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>
#include <numpy/ufuncobject.h>

// In numpy_floats.c.
int watch_float_errors(PyObject *functions);

// Loops may run with the interpreter released.
static void fail(PyObject *kind, const char *message) {
    PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred())
        PyErr_SetString(kind, message);
    PyGILState_Release(state);
}

static void overflowed(void) {
    fail(PyExc_OverflowError, "the result does not fit in 32 bits; convert with .astype(np.int64) first");
}

static inline int fits(int64_t value) {
    return value == (int32_t)value;
}

// Each of these gives a result that is exact, or else too large for 32 bits.

static inline int64_t add(int64_t a, int64_t b) { return a + b; }
static inline int64_t subtract(int64_t a, int64_t b) { return a - b; }
static inline int64_t multiply(int64_t a, int64_t b) { return a * b; }
static inline int64_t square(int64_t a, int64_t same) { return a * a; }
static inline int64_t left_shift(int64_t a, int64_t b) { return b < 0 ? 0 : a * ((int64_t)1 << (b > 32 ? 32 : b)); }

static inline int64_t power(int64_t base, int64_t exponent) {
    if (exponent < 0) {
        fail(PyExc_ValueError, "Integers to negative integer powers are not allowed.");
        return 0;
    }
    if (llabs(base) <= 1)
        return exponent == 0 ? 1 : exponent % 2 ? base : base * base;
    int64_t result = 1;
    for (; exponent > 0 && fits(result); exponent--)
        result *= base;
    return result;
}

static inline int64_t lcm(int64_t a, int64_t b) {
    int64_t divisor = llabs(a);
    for (int64_t rest = llabs(b), next; rest != 0; divisor = rest, rest = next)
        next = divisor % rest;
    return divisor == 0 ? 0 : llabs(a / divisor * b);
}

#define DEFINE_LOOP(operation, inputs)                                                                       \
    static void operation##_loop(char **data, const npy_intp *counts, const npy_intp *steps, void *unused) { \
        char *a = data[0], *b = data[inputs - 1], *out = data[inputs];                                       \
        npy_intp a_step = steps[0], b_step = steps[inputs - 1], out_step = steps[inputs];                    \
        int all_fit = 1;                                                                                     \
        for (npy_intp left = counts[0]; left > 0; left--, a += a_step, b += b_step, out += out_step) {       \
            int64_t result = operation(*(int32_t *)a, *(int32_t *)b);                                        \
            all_fit &= fits(result);                                                                         \
            *(int32_t *)out = result;                                                                        \
        }                                                                                                    \
        if (!all_fit)                                                                                        \
            overflowed();                                                                                    \
    }
DEFINE_LOOP(add, 2)
DEFINE_LOOP(subtract, 2)
DEFINE_LOOP(multiply, 2)
DEFINE_LOOP(power, 2)
DEFINE_LOOP(left_shift, 2)
DEFINE_LOOP(lcm, 2)
DEFINE_LOOP(square, 1)

static void dot(void *a, npy_intp a_step, void *b, npy_intp b_step, void *out, npy_intp count, void *unused) {
    int64_t sum = 0;
    int has_wrapped = 0;
    for (; count > 0; count--, a += a_step, b += b_step)
        has_wrapped |= __builtin_add_overflow(sum, multiply(*(int32_t *)a, *(int32_t *)b), &sum);
    *(int32_t *)out = sum;
    if (has_wrapped || !fits(sum))
        overflowed();
}

// `counts` has the number of products and then each core dimension. `steps` has three outer steps, and
// then those of each operand's own dimensions.
#define DEFINE_PRODUCT(name, rows, inner, columns, a_row, a_inner, b_inner, b_column, out_row, out_column)         \
    static void name##_loop(char **data, const npy_intp *counts, const npy_intp *steps, void *unused) {            \
        for (npy_intp n = 0; n < counts[0]; n++)                                                                   \
            for (npy_intp row = 0; row < rows; row++)                                                              \
                for (npy_intp column = 0; column < columns; column++)                                              \
                    dot(data[0] + n * steps[0] + row * a_row, a_inner, data[1] + n * steps[1] + column * b_column, \
                        b_inner, data[2] + n * steps[2] + row * out_row + column * out_column, inner, NULL);       \
    }
DEFINE_PRODUCT(matmul, counts[1], counts[2], counts[3], steps[3], steps[4], steps[5], steps[6], steps[7], steps[8])
DEFINE_PRODUCT(matvec, counts[1], counts[2], 1, steps[3], steps[4], steps[5], 0, steps[6], 0)
DEFINE_PRODUCT(vecmat, 1, counts[1], counts[2], 0, steps[3], steps[4], steps[5], 0, steps[6])
DEFINE_PRODUCT(vecdot, 1, counts[1], 1, 0, steps[3], steps[4], 0, 0, 0)

// Scalars do not use the loops. Their own arithmetic warns of some overflows, and is silent on others.

static int as_small_integer(PyObject *object, int64_t *value) {
    int is_large = 0;
    if (Py_IS_TYPE(object, &PyIntArrType_Type) || Py_IS_TYPE(object, &PyLongArrType_Type))
        *value = PyArrayScalar_VAL(object, Int);
    else if (PyLong_CheckExact(object))
        *value = PyLong_AsLongAndOverflow(object, &is_large);
    else
        return 0;
    return !is_large;
}

static int would_wrap(int64_t (*operation)(int64_t, int64_t), PyObject *left, PyObject *right) {
    int64_t a, b;
    if (as_small_integer(left, &a) && as_small_integer(right, &b) && !fits(operation(a, b)))
        overflowed();
    return PyErr_Occurred() != NULL;
}

// C's `int` and `long` are two types to numpy, and both have 32 bits.
#define DEFINE_SCALAR_METHODS(Type)                                                       \
    static PyNumberMethods unchecked_##Type;                                              \
    DEFINE_SCALAR_METHOD(Type, nb_add, add)                                               \
    DEFINE_SCALAR_METHOD(Type, nb_subtract, subtract)                                     \
    DEFINE_SCALAR_METHOD(Type, nb_multiply, multiply)                                     \
    DEFINE_SCALAR_METHOD(Type, nb_lshift, left_shift)                                     \
    static PyObject *Type##_nb_power(PyObject *a, PyObject *b, PyObject *modulus) {       \
        return would_wrap(power, a, b) ? NULL : unchecked_##Type.nb_power(a, b, modulus); \
    }                                                                                     \
    static void check_##Type(void) {                                                      \
        PyNumberMethods *methods = Py##Type##ArrType_Type.tp_as_number;                   \
        unchecked_##Type = *methods;                                                      \
        methods->nb_add = Type##_nb_add;                                                  \
        methods->nb_subtract = Type##_nb_subtract;                                        \
        methods->nb_multiply = Type##_nb_multiply;                                        \
        methods->nb_lshift = Type##_nb_lshift;                                            \
        methods->nb_power = Type##_nb_power;                                              \
    }
#define DEFINE_SCALAR_METHOD(Type, method, operation)                                     \
    static PyObject *Type##_##method(PyObject *a, PyObject *b) {                          \
        return would_wrap(operation, a, b) ? NULL : unchecked_##Type.method(a, b);        \
    }
DEFINE_SCALAR_METHODS(Int)
DEFINE_SCALAR_METHODS(Long)

static int replace_loops(PyObject *functions, int type) {
#define NAMED(operation) {#operation, operation##_loop}
    static const struct {
        const char *name;
        PyUFuncGenericFunction loop;
    } LOOPS[] = {NAMED(add),    NAMED(subtract), NAMED(multiply), NAMED(power),  NAMED(left_shift), NAMED(lcm),
                 NAMED(square), NAMED(matmul),   NAMED(matvec),   NAMED(vecmat), NAMED(vecdot)};
    int signature[] = {type, type, type};
    for (size_t i = 0; i < sizeof LOOPS / sizeof *LOOPS; i++) {
        PyUFuncGenericFunction old;
        PyObject *function = PyObject_GetAttrString(functions, LOOPS[i].name);
        if (!function || PyUFunc_ReplaceLoopBySignature((void *)function, LOOPS[i].loop, signature, &old))
            return -1;
    }
    PyDataType_GetArrFuncs(PyArray_DescrFromType(type))->dotfunc = dot;
    return 0;
}

PyMODINIT_FUNC PyInit__checks(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_checks"};
    import_array();
    import_umath();
    PyObject *functions = PyImport_ImportModule("numpy._core._multiarray_umath");
    if (!functions || replace_loops(functions, NPY_INT) || replace_loops(functions, NPY_LONG) ||
        watch_float_errors(functions))
        return NULL;
    check_Int();
    check_Long();
    return PyModule_Create(&definition);
}
