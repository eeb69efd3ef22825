//! The part of CPython's C API that the shim uses.

use core::ffi::{c_char, c_int, c_void};

pub(crate) type Raw = *mut c_void;

pub(crate) const METH_VARARGS: c_int = 1;
/// Where `tp_flags` lies in a `PyTypeObject`, and `Py_TPFLAGS_IMMUTABLETYPE`.
pub(crate) const TYPE_FLAGS_WORD: usize = 21;
pub(crate) const IMMUTABLE_TYPE: u32 = 1 << 8;
/// Where `tp_clear` lies, and `Py_tp_clear`.
pub(crate) const TYPE_CLEAR_WORD: usize = 24;
pub(crate) const CLEAR_SLOT: c_int = 51;
/// Where `eval_breaker` lies in a `PyThreadState`, and `_PY_GC_SCHEDULED_BIT`.
pub(crate) const EVAL_BREAKER_WORD: usize = 3;
pub(crate) const COLLECTION_DUE: u8 = 1 << 4;

#[repr(C)]
pub(crate) struct PyMethodDef {
    pub name: *const c_char,
    pub function: Option<extern "C" fn(Raw, Raw) -> Raw>,
    pub flags: c_int,
    pub doc: *const c_char,
}

unsafe extern "C" {
    pub(crate) static PyExc_OSError: Raw;

    pub(crate) fn PyInitConfig_Create() -> Raw;
    pub(crate) fn PyInitConfig_SetInt(config: Raw, name: *const c_char, value: i64) -> c_int;
    pub(crate) fn PyInitConfig_SetStr(config: Raw, name: *const c_char, value: *const c_char) -> c_int;
    pub(crate) fn PyInitConfig_SetStrList(
        config: Raw,
        name: *const c_char,
        length: usize,
        items: *const *const c_char,
    ) -> c_int;
    pub(crate) fn PyInitConfig_AddModule(
        config: Raw,
        name: *const c_char,
        create: extern "C" fn() -> Raw,
    ) -> c_int;
    pub(crate) fn Py_InitializeFromInitConfig(config: Raw) -> c_int;

    pub(crate) fn PyModuleDef_Init(definition: Raw) -> Raw;
    pub(crate) fn PyImport_ImportModule(name: *const c_char) -> Raw;
    pub(crate) fn PyObject_GetAttrString(object: Raw, name: *const c_char) -> Raw;
    pub(crate) fn PyObject_Call(function: Raw, arguments: Raw, keywords: Raw) -> Raw;
    pub(crate) fn PyErr_Occurred() -> Raw;
    pub(crate) fn PyErr_Print();
    pub(crate) fn PyErr_SetFromErrno(kind: Raw) -> Raw;
    pub(crate) fn PyErr_SetInterruptEx(signal: c_int) -> c_int;
    pub(crate) fn PyGILState_Ensure() -> c_int;
    pub(crate) fn PyGILState_Release(state: c_int);
    pub(crate) fn PyThreadState_Get() -> Raw;
    pub(crate) fn Py_DecRef(object: Raw);
    pub(crate) fn Py_NewRef(object: Raw) -> Raw;
    pub(crate) fn Py_GetConstant(constant: u32) -> Raw;
    pub(crate) fn Py_IsNone(object: Raw) -> c_int;
    pub(crate) fn PyType_GetFlags(class: Raw) -> u32;
    pub(crate) fn PyType_GetSlot(class: Raw, slot: c_int) -> Raw;
    pub(crate) fn _Py_SetImmortal(object: Raw);

    pub(crate) fn PyLong_FromLongLong(value: i64) -> Raw;
    pub(crate) fn PyLong_AsLongLong(object: Raw) -> i64;
    pub(crate) fn PyUnicode_FromStringAndSize(text: *const u8, length: isize) -> Raw;
    pub(crate) fn PyUnicode_AsUTF8AndSize(object: Raw, length: *mut isize) -> *const u8;
    pub(crate) fn PyBytes_FromStringAndSize(bytes: *const u8, length: isize) -> Raw;
    pub(crate) fn PyBytes_AsStringAndSize(object: Raw, bytes: *mut *const u8, length: *mut isize) -> c_int;
    pub(crate) fn PyTuple_New(length: isize) -> Raw;
    pub(crate) fn PyTuple_SetItem(tuple: Raw, index: isize, item: Raw) -> c_int;
    pub(crate) fn PySequence_Size(sequence: Raw) -> isize;
    pub(crate) fn PySequence_GetItem(sequence: Raw, index: isize) -> Raw;
}
