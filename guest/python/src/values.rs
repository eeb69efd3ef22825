//! Converts between Rust values and Python objects. Lists and records both become tuples.

use crate::cpython::{self as c, Raw};
use alloc::string::String;
use alloc::vec::Vec;
use core::{mem, ptr, slice};

/// A Python exception is set.
pub(crate) struct Raised;

/// An owned reference to a live object.
pub(crate) struct Object(Raw);

impl Object {
    /// Takes over a new reference that the C API returned, or the null that means an exception.
    pub(crate) unsafe fn new(raw: Raw) -> Result<Self, Raised> {
        if raw.is_null() { Err(Raised) } else { Ok(Self(raw)) }
    }

    pub(crate) fn raw(&self) -> Raw {
        self.0
    }

    pub(crate) fn into_raw(self) -> Raw {
        mem::ManuallyDrop::new(self).0
    }

    fn item<T: FromPython>(&self, index: isize) -> Result<T, Raised> {
        // SAFETY: the call checks the type and the index, and returns a new reference.
        T::from_python(&unsafe { Self::new(c::PySequence_GetItem(self.0, index)) }?)
    }

    fn tuple(items: Vec<Self>) -> Result<Self, Raised> {
        // SAFETY: each slot of the new tuple is given one reference.
        unsafe {
            let tuple = Self::new(c::PyTuple_New(items.len() as isize))?;
            for (index, item) in items.into_iter().enumerate() {
                c::PyTuple_SetItem(tuple.0, index as isize, item.into_raw());
            }
            Ok(tuple)
        }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this gives up the one reference that `self` owns.
        unsafe { c::Py_DecRef(self.0) }
    }
}

pub(crate) trait IntoPython {
    fn into_python(self) -> Result<Object, Raised>;
}

pub(crate) trait FromPython: Sized {
    fn from_python(object: &Object) -> Result<Self, Raised>;
}

/// What a `Vec` can hold to become a tuple; `Vec<u8>` becomes `bytes`.
pub(crate) trait Item {}
impl Item for String {}
impl Item for Object {}
impl Item for i64 {}
impl<A, B> Item for (A, B) {}

impl FromPython for Object {
    fn from_python(object: &Object) -> Result<Self, Raised> {
        // SAFETY: the object is live.
        unsafe { Self::new(c::Py_NewRef(object.0)) }
    }
}

impl IntoPython for i64 {
    fn into_python(self) -> Result<Object, Raised> {
        // SAFETY: the call returns a new reference.
        unsafe { Object::new(c::PyLong_FromLongLong(self)) }
    }
}

impl FromPython for i64 {
    fn from_python(object: &Object) -> Result<Self, Raised> {
        // SAFETY: the call checks the type.
        let (value, error) = unsafe { (c::PyLong_AsLongLong(object.0), c::PyErr_Occurred()) };
        if error.is_null() { Ok(value) } else { Err(Raised) }
    }
}

impl FromPython for i32 {
    fn from_python(object: &Object) -> Result<Self, Raised> {
        Ok(i64::from_python(object)? as i32)
    }
}

impl FromPython for u32 {
    fn from_python(object: &Object) -> Result<Self, Raised> {
        Ok(i64::from_python(object)? as u32)
    }
}

impl FromPython for bool {
    fn from_python(object: &Object) -> Result<Self, Raised> {
        Ok(i64::from_python(object)? != 0)
    }
}

impl FromPython for () {
    fn from_python(_: &Object) -> Result<Self, Raised> {
        Ok(())
    }
}

impl IntoPython for String {
    fn into_python(self) -> Result<Object, Raised> {
        // SAFETY: the call copies `len` bytes and returns a new reference.
        unsafe { Object::new(c::PyUnicode_FromStringAndSize(self.as_ptr(), self.len() as isize)) }
    }
}

impl FromPython for String {
    fn from_python(object: &Object) -> Result<Self, Raised> {
        let mut length = 0;
        // SAFETY: unless it fails, the call yields `length` bytes of UTF-8 that the object owns.
        unsafe {
            let text = c::PyUnicode_AsUTF8AndSize(object.0, &mut length);
            if text.is_null() {
                return Err(Raised);
            }
            Ok(str::from_utf8_unchecked(slice::from_raw_parts(text, length as usize)).into())
        }
    }
}

impl IntoPython for Vec<u8> {
    fn into_python(self) -> Result<Object, Raised> {
        // SAFETY: the call copies `len` bytes and returns a new reference.
        unsafe { Object::new(c::PyBytes_FromStringAndSize(self.as_ptr(), self.len() as isize)) }
    }
}

impl FromPython for Vec<u8> {
    fn from_python(object: &Object) -> Result<Self, Raised> {
        let (mut bytes, mut length) = (ptr::null(), 0);
        // SAFETY: unless it fails, the call yields `length` bytes that the object owns.
        unsafe {
            if c::PyBytes_AsStringAndSize(object.0, &mut bytes, &mut length) != 0 {
                return Err(Raised);
            }
            Ok(slice::from_raw_parts(bytes, length as usize).into())
        }
    }
}

impl<T: IntoPython + Item> IntoPython for Vec<T> {
    fn into_python(self) -> Result<Object, Raised> {
        Object::tuple(self.into_iter().map(T::into_python).collect::<Result<_, _>>()?)
    }
}

impl<T: FromPython + Item> FromPython for Vec<T> {
    fn from_python(object: &Object) -> Result<Self, Raised> {
        // SAFETY: the call checks the type.
        match unsafe { c::PySequence_Size(object.0) } {
            ..0 => Err(Raised),
            length => (0..length).map(|index| object.item(index)).collect(),
        }
    }
}

impl IntoPython for () {
    fn into_python(self) -> Result<Object, Raised> {
        // SAFETY: constant 0 is `None`, returned as a new reference.
        unsafe { Object::new(c::Py_GetConstant(0)) }
    }
}

impl<T: IntoPython> IntoPython for Option<T> {
    fn into_python(self) -> Result<Object, Raised> {
        self.map_or_else(|| ().into_python(), T::into_python)
    }
}

impl<T: FromPython> FromPython for Option<T> {
    fn from_python(object: &Object) -> Result<Self, Raised> {
        // SAFETY: the object is live.
        let is_none = unsafe { c::Py_IsNone(object.0) } != 0;
        if is_none { Ok(None) } else { T::from_python(object).map(Some) }
    }
}

macro_rules! tuple {
    ($($name:ident $index:tt),+) => {
        impl<$($name: IntoPython),+> IntoPython for ($($name,)+) {
            fn into_python(self) -> Result<Object, Raised> {
                Object::tuple(alloc::vec![$(self.$index.into_python()?),+])
            }
        }

        impl<$($name: FromPython),+> FromPython for ($($name,)+) {
            fn from_python(object: &Object) -> Result<Self, Raised> {
                Ok(($(object.item::<$name>($index)?,)+))
            }
        }
    };
}

tuple!(A 0);
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
