// The descriptors that the host keeps: those that were inherited, and files that a child was given.

import { waitNow } from "./loop.js";
import { native } from "./native.js";

/** Well below the most that the host takes in one call. */
const MAX_WRITE = 1 << 20;

/** The host's number for each. */
export const shared = new Map();
export const numbering = { lowestFree: 3 };

export function inherit() {
  for (const number of native.inherited()) shared.set(number, number);
  numbering.lowestFree = Math.max(2, ...shared.keys()) + 1;
}

/** With a `position`, the file's own is left as it was. */
function at(number, position, action) {
  if (position === undefined) return action();
  const own = native.seekShared(number, 0, true);
  native.seekShared(number, position, false);
  try {
    return action();
  } finally {
    native.seekShared(number, own, false);
  }
}

export function readNow(number, length, position) {
  return at(number, position, () => {
    for (;;) {
      const bytes = native.readShared(number, length);
      if (bytes) return bytes;
      waitNow([["readable", number]]);
    }
  });
}

export function writeNow(number, bytes, position) {
  if (position !== undefined) return at(number, position, () => writeNow(number, bytes));
  for (let start = 0; start < bytes.length; start += MAX_WRITE) {
    const piece = bytes.length > MAX_WRITE ? bytes.subarray(start, start + MAX_WRITE) : bytes;
    let hasRoom = native.writeShared(number, piece);
    while (!hasRoom) hasRoom = waitNow([["writable", number]]).length > 0;
  }
}
