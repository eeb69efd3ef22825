// The module `_skillcell_compression`: the streams of bzip2 and xz, on which `_bz2.py` and `_lzma.py` are written.

#include <Python.h>
#include <bzlib.h>
#include <lzma.h>

// The same numbers are in `_skillcell/compression_streams.py`.
enum Kind {
    BZIP2_WRITER, BZIP2_READER, XZ_WRITER, ALONE_WRITER, RAW_WRITER, AUTO_READER, XZ_READER, ALONE_READER, RAW_READER
};

struct Stream {
    enum Kind kind;
    bz_stream bzip2;
    lzma_stream xz;
};

union Options {
    lzma_options_lzma lzma;
    lzma_options_delta delta;
    lzma_options_bcj jumps;
};

void bz_internal_error(int code) {
    Py_FatalError("bzip2 failed");
}

static void close_stream(PyObject *capsule) {
    struct Stream *stream = PyCapsule_GetPointer(capsule, NULL);
    if (stream->kind == BZIP2_WRITER)
        BZ2_bzCompressEnd(&stream->bzip2);
    else if (stream->kind == BZIP2_READER)
        BZ2_bzDecompressEnd(&stream->bzip2);
    else
        lzma_end(&stream->xz);
    free(stream);
}

// A filter is its id and eight numbers. One that is not LZMA uses only the first.
static int read_filter(PyObject *given, lzma_filter *filter, union Options *options) {
    lzma_options_lzma *lzma = &options->lzma;
    unsigned first;
    *filter = (lzma_filter){.options = options};
    if (!PyArg_ParseTuple(given, "KIIIIIIII", &filter->id, &first, &lzma->lc, &lzma->lp, &lzma->pb, &lzma->mode,
                          &lzma->nice_len, &lzma->mf, &lzma->depth))
        return 0;
    if (filter->id == LZMA_FILTER_LZMA1 || filter->id == LZMA_FILTER_LZMA2)
        lzma->dict_size = first;
    else if (filter->id == LZMA_FILTER_DELTA)
        options->delta = (lzma_options_delta){.type = LZMA_DELTA_TYPE_BYTE, .dist = first};
    else
        options->jumps = (lzma_options_bcj){.start_offset = first};
    return 1;
}

// open(kind, number, filters) -> (status, stream). The number is a level, a check or a memory limit.
static PyObject *open_stream(PyObject *module, PyObject *arguments) {
    int kind, status = LZMA_PROG_ERROR;
    unsigned long long number;
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "iKO!", &kind, &number, &PyList_Type, &given))
        return NULL;
    lzma_filter filters[LZMA_FILTERS_MAX + 1];
    union Options options[LZMA_FILTERS_MAX] = {0};
    Py_ssize_t count = Py_MIN(PyList_GET_SIZE(given), LZMA_FILTERS_MAX);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!read_filter(PyList_GET_ITEM(given, i), &filters[i], &options[i]))
            return NULL;
    filters[count].id = LZMA_VLI_UNKNOWN;

    struct Stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return PyErr_NoMemory();
    uint32_t tell = LZMA_TELL_ANY_CHECK | LZMA_TELL_NO_CHECK;
    switch (stream->kind = kind) {
    case BZIP2_WRITER: status = BZ2_bzCompressInit(&stream->bzip2, number, 0, 0); break;
    case BZIP2_READER: status = BZ2_bzDecompressInit(&stream->bzip2, 0, 0); break;
    case XZ_WRITER: status = lzma_stream_encoder(&stream->xz, filters, number); break;
    case ALONE_WRITER: status = lzma_alone_encoder(&stream->xz, &options[0].lzma); break;
    case RAW_WRITER: status = lzma_raw_encoder(&stream->xz, filters); break;
    case AUTO_READER: status = lzma_auto_decoder(&stream->xz, number, tell); break;
    case XZ_READER: status = lzma_stream_decoder(&stream->xz, number, tell); break;
    case ALONE_READER: status = lzma_alone_decoder(&stream->xz, number); break;
    case RAW_READER: status = lzma_raw_decoder(&stream->xz, filters); break;
    }
    return Py_BuildValue("iN", status, PyCapsule_New(stream, NULL, close_stream));
}

// step(stream, data, room, finishes) -> (status, bytes read, output)
static PyObject *step(PyObject *module, PyObject *arguments) {
    PyObject *capsule;
    Py_buffer data;
    Py_ssize_t room, unread, unused;
    int finishes, status;
    if (!PyArg_ParseTuple(arguments, "Oy*np", &capsule, &data, &room, &finishes))
        return NULL;
    struct Stream *stream = PyCapsule_GetPointer(capsule, NULL);
    PyObject *output = stream ? PyBytes_FromStringAndSize(NULL, room) : NULL;
    if (!output) {
        PyBuffer_Release(&data);
        return NULL;
    }
#define RUN(state, call)                                                                                      \
    (state.next_in = data.buf, state.avail_in = data.len, state.next_out = (void *)PyBytes_AS_STRING(output), \
     state.avail_out = room, status = call, unread = state.avail_in, unused = state.avail_out)
    if (stream->kind == BZIP2_WRITER)
        RUN(stream->bzip2, BZ2_bzCompress(&stream->bzip2, finishes ? BZ_FINISH : BZ_RUN));
    else if (stream->kind == BZIP2_READER)
        RUN(stream->bzip2, BZ2_bzDecompress(&stream->bzip2));
    else
        RUN(stream->xz, lzma_code(&stream->xz, finishes ? LZMA_FINISH : LZMA_RUN));
    Py_ssize_t read = data.len - unread;
    PyBuffer_Release(&data);
    return _PyBytes_Resize(&output, room - unused) ? NULL : Py_BuildValue("inN", status, read, output);
}

static PyObject *check_of(PyObject *module, PyObject *capsule) {
    struct Stream *stream = PyCapsule_GetPointer(capsule, NULL);
    return stream ? PyLong_FromLong(lzma_get_check(&stream->xz)) : NULL;
}

// The eight numbers of an LZMA filter for a preset, or None.
static PyObject *preset(PyObject *module, PyObject *arguments) {
    lzma_options_lzma lzma;
    unsigned number;
    if (!PyArg_ParseTuple(arguments, "I", &number))
        return NULL;
    if (lzma_lzma_preset(&lzma, number))
        Py_RETURN_NONE;
    return Py_BuildValue("IIIIIIII", lzma.dict_size, lzma.lc, lzma.lp, lzma.pb, lzma.mode, lzma.nice_len, lzma.mf,
                         lzma.depth);
}

static PyObject *create(void) {
    static PyMethodDef functions[] = {
        {"open", open_stream, METH_VARARGS}, {"step", step, METH_VARARGS}, {"check_of", check_of, METH_O},
        {"preset", preset, METH_VARARGS},    {NULL},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_skillcell_compression", .m_methods = functions};
    return PyModuleDef_Init(&definition);
}

// The engine calls this before it starts Python.
__attribute__((export_name("_initialize"))) void add_to_python(void) {
    PyImport_AppendInittab("_skillcell_compression", create);
}
