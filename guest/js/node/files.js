// The synchronous file operations. fs.js derives the callback and promise forms from them.

import path from "node:path";
import { fileURLToPath } from "node:url";
import { numbering, readNow, shared, writeNow } from "./descriptors.js";
import { codedError, fromBytes, native, toBytes, unsupported } from "./native.js";
import { abortError } from "./timers.js";

const REASONS = {
  EACCES: [13, "permission denied"],
  EBADF: [9, "bad file descriptor"],
  EEXIST: [17, "file already exists"],
  EINVAL: [22, "invalid argument"],
  EIO: [5, "i/o error"],
  EISDIR: [21, "illegal operation on a directory"],
  ELOOP: [40, "too many symbolic links encountered"],
  EMFILE: [24, "too many open files"],
  ENOENT: [2, "no such file or directory"],
  ENOSPC: [28, "no space left on device"],
  ENOTDIR: [20, "not a directory"],
  ENOTEMPTY: [39, "directory not empty"],
  EPIPE: [32, "broken pipe"],
  EROFS: [30, "read-only file system"],
  ESPIPE: [29, "invalid seek"],
  EXDEV: [18, "cross-device link not permitted"],
};
const CHUNK = 1 << 20;

export const constants = {
  F_OK: 0,
  X_OK: 1,
  W_OK: 2,
  R_OK: 4,
  COPYFILE_EXCL: 1,
  O_RDONLY: 0,
  O_WRONLY: 1,
  O_RDWR: 2,
  O_CREAT: 64,
  O_EXCL: 128,
  O_TRUNC: 512,
  O_APPEND: 1024,
  S_IFMT: 0o170000,
  S_IFREG: 0o100000,
  S_IFDIR: 0o40000,
  S_IFLNK: 0o120000,
  S_IFCHR: 0o20000,
  S_IFIFO: 0o10000,
  S_IRUSR: 0o400,
  S_IWUSR: 0o200,
  S_IXUSR: 0o100,
  S_IXGRP: 0o10,
  S_IXOTH: 0o1,
};
/** The path of each descriptor that the script has opened, and whether it appends. */
const opened = new Map();

/** The host's number for a descriptor, which from now on keeps its position. */
export function share(fd) {
  if (!shared.has(fd)) shared.set(fd, native.share(fd, opened.get(fd)?.appends ?? false));
  return shared.get(fd);
}

/** The descriptor that a path such as `/dev/stdin` stands for, if it is one that the host keeps. */
function sharedAt(absolute) {
  const fd = native.descriptorNamed(absolute);
  return shared.has(fd) ? fd : undefined;
}

function nameOf(file) {
  if (file instanceof URL) return fileURLToPath(file);
  if (typeof file === "string" || file instanceof Uint8Array) return `${file}`;
  const message = `The "path" argument must be of type string or an instance of Buffer or URL. Received ${file}`;
  throw codedError("ERR_INVALID_ARG_TYPE", message, TypeError);
}

/** Most names need no tidying, which is slow. */
function absolutePath(name) {
  const isTidy = name[0] !== "." && !name.endsWith("/") && !name.includes("/.") && !name.includes("//");
  if (name === "" || !isTidy || process.cwd() === "/") return name && path.resolve(name);
  return name[0] === "/" ? name : `${process.cwd()}/${name}`;
}

/** Calls `action` with the files' absolute paths, and turns a thrown code into Node's error. */
function attempt(syscall, files, action) {
  const names = files.map(nameOf);
  try {
    return action(...names.map(absolutePath));
  } catch (code) {
    if (typeof code !== "string") throw code;
    const [number, reason] = REASONS[code];
    const error = new Error(`${code}: ${reason}, ${syscall}${names.map((name) => ` '${name}'`).join(" ->")}`);
    throw Object.assign(
      error,
      { errno: -number, code, syscall },
      names[0] && { path: names[0] },
      names[1] && { dest: names[1] },
    );
  }
}

export function optionsOf(given) {
  const options = typeof given === "string" ? { encoding: given } : (given ?? {});
  const { encoding, signal } = options;
  if (encoding && encoding !== "utf8" && encoding !== "buffer" && !Buffer.isEncoding(encoding))
    throw codedError(
      "ERR_INVALID_ARG_VALUE",
      `The argument 'encoding' is invalid encoding. Received '${encoding}'`,
      TypeError,
    );
  if (signal?.aborted) throw abortError(signal);
  return options;
}

class Typed {
  #kind;

  constructor(kind) {
    this.#kind = kind;
  }

  static {
    const { S_IFREG, S_IFDIR, S_IFLNK, S_IFCHR, S_IFIFO } = constants;
    const kinds = {
      File: S_IFREG,
      Directory: S_IFDIR,
      SymbolicLink: S_IFLNK,
      CharacterDevice: S_IFCHR,
      FIFO: S_IFIFO,
      BlockDevice: -1,
      Socket: -1,
    };
    for (const [name, kind] of Object.entries(kinds)) {
      const value = function () {
        return this.#kind === kind;
      };
      Object.defineProperty(this.prototype, `is${name}`, { value, writable: true });
    }
  }
}

export class Stats extends Typed {
  dev = 1;
  uid = 1000;
  gid = 1000;
  rdev = 0;
  blksize = 4096;

  constructor([kind, size, mtimeMs, atimeMs, permissions = 0o600, ino = 0, nlink = 1]) {
    super(kind);
    this.mode = kind | permissions;
    this.nlink = nlink;
    this.ino = ino;
    this.size = size;
    this.blocks = Math.ceil(size / 4096) * 8;
    this.atimeMs = atimeMs;
    this.mtimeMs = this.ctimeMs = this.birthtimeMs = mtimeMs;
  }

  static {
    for (const name of ["atime", "mtime", "ctime", "birthtime"]) {
      Object.defineProperty(this.prototype, name, {
        get() {
          return new Date(Math.round(Number(this[`${name}Ms`])));
        },
        set(value) {
          Object.defineProperty(this, name, { value, writable: true, enumerable: true });
        },
      });
    }
  }
}

function statsOf(found, options) {
  const stats = new Stats(found);
  for (const [name, value] of options?.bigint ? Object.entries(stats) : []) {
    stats[name] = BigInt(Math.floor(value));
    if (name.endsWith("Ms")) stats[name.replace("Ms", "Ns")] = BigInt(Math.round(value * 1000)) * 1000n;
  }
  return stats;
}

export class Dirent extends Typed {
  /** The older name of `parentPath`. */
  get path() {
    return this.parentPath;
  }

  constructor(name, kind, parentPath) {
    super(kind);
    this.name = name;
    this.parentPath = parentPath;
  }
}

/** The file type bits of a path; undefined if it is not there. */
export function kindOf(absolute, follow = true) {
  try {
    return native.stat(absolute, follow)[0];
  } catch {
    return undefined;
  }
}

function flagLetters(flags) {
  if (typeof flags === "string") return flags;
  const { O_APPEND, O_TRUNC, O_CREAT, O_EXCL, O_WRONLY, O_RDWR } = constants;
  const base = flags & O_APPEND ? "a" : flags & (O_TRUNC | O_EXCL) ? "w" : flags & O_CREAT ? "c+" : "r";
  return base + (flags & O_EXCL ? "x" : "") + (flags & (O_WRONLY | O_RDWR) ? "+" : "");
}

/** Calls `action` with a descriptor: the one given, or a new one for the path. */
function withDescriptor(file, flags, mode, action) {
  if (typeof (file?.fd ?? file) === "number") return action(file.fd ?? file);
  const fd = operations.open(file, flags, mode);
  try {
    return action(fd);
  } finally {
    operations.close(fd);
  }
}

function readPiece(fd, length, position) {
  return attempt("read", [], () =>
    shared.has(fd) ? readNow(shared.get(fd), length, position) : native.read(fd, length, position),
  );
}

const positionOf = (position) => ((position ?? -1) < 0 ? undefined : Number(position));
const seconds = (time) => (time instanceof Date ? time / 1000 : Number(time));

function stat(syscall, file, options) {
  const fd = sharedAt(nameOf(file));
  if (fd !== undefined) return operations.fstat(fd, options);
  if (options?.throwIfNoEntry === false && !kindOf(path.resolve(nameOf(file)), syscall === "stat"))
    return undefined;
  return attempt(syscall, [file], (absolute) => statsOf(native.stat(absolute, syscall === "stat"), options));
}

export function realPath(absolute, hops = 0) {
  if (hops > 40) throw "ELOOP";
  if (absolute === "/") return absolute;
  const folder = realPath(path.dirname(absolute), hops);
  const joined = path.join(folder, path.basename(absolute));
  const isLink = native.stat(joined, false)[0] === constants.S_IFLNK;
  return isLink ? realPath(path.resolve(folder, native.readLink(joined)), hops + 1) : joined;
}

function removeTree(absolute, kind) {
  if (kind !== constants.S_IFDIR) return native.removeFile(absolute);
  for (const [name, childKind] of native.readFolder(absolute)) removeTree(`${absolute}/${name}`, childKind);
  native.removeFolder(absolute);
}

const octal = (mode) => (typeof mode === "string" ? parseInt(mode, 8) : mode);

/** The mode that something new must be given, or false if it gets that anyway. */
function unusualMode(given, usual) {
  const mode = octal(given ?? usual) & ~native.umask();
  return mode !== (usual & ~0o022) && mode;
}

export const operations = {
  open: (file, flags = "r", mode) =>
    attempt("open", [file], (absolute) => {
      const wanted = /[wac]/.test(flagLetters(flags)) && unusualMode(mode, 0o666);
      const setsMode = wanted !== false && !kindOf(absolute);
      const fd = native.open(absolute, flagLetters(flags), numbering.lowestFree);
      if (setsMode) native.setMode(absolute, wanted);
      opened.set(fd, { absolute, appends: flagLetters(flags).includes("a") });
      if (native.descriptorNamed(absolute) !== undefined) share(fd);
      return fd;
    }),
  close: (fd) =>
    attempt("close", [], () => {
      if (shared.has(fd)) native.closeShared(shared.get(fd));
      const wasShared = shared.delete(fd);
      if (opened.delete(fd) || !wasShared) native.close(fd);
    }),

  read(fd, buffer, ...rest) {
    const {
      offset = 0,
      length = buffer.byteLength - offset,
      position,
    } = typeof rest[0] === "number"
      ? { offset: rest[0], length: rest[1], position: rest[2] }
      : (rest[0] ?? {});
    const bytes = readPiece(fd, length, positionOf(position));
    toBytes(buffer).set(bytes, offset);
    return bytes.length;
  },

  write(fd, data, ...rest) {
    const named = rest[0] instanceof Object && [rest[0].offset, rest[0].length, rest[0].position];
    const [offset, length, position] = typeof data === "string" ? [0, undefined, rest[0]] : named || rest;
    const bytes = toBytes(data, rest[1])
      .subarray(offset ?? 0)
      .subarray(0, length ?? undefined);
    attempt("write", [], () =>
      shared.has(fd)
        ? writeNow(shared.get(fd), bytes, positionOf(position))
        : native.write(fd, bytes, positionOf(position)),
    );
    return bytes.length;
  },

  readv(fd, buffers, position) {
    const after = (count) => (typeof position === "number" ? position + count : null);
    return buffers.reduce(
      (count, buffer) => count + operations.read(fd, buffer, 0, buffer.byteLength, after(count)),
      0,
    );
  },
  writev: (fd, buffers, position) =>
    operations.write(fd, Buffer.concat(buffers.map((buffer) => toBytes(buffer))), { position }),

  readFile(file, options) {
    const { encoding, flag } = optionsOf(options);
    if (typeof file === "string" && !flag && !/^\/(dev|proc)\//.test(file)) {
      const isText = encoding === "utf8" || encoding === "utf-8";
      return attempt("open", [file], (absolute) =>
        isText ? native.readText(absolute) : fromBytes(native.readFile(absolute), encoding),
      );
    }
    const bytes = withDescriptor(file, flag, undefined, (fd) => {
      const pieces = [readPiece(fd, CHUNK)];
      while (pieces.at(-1).length > 0) pieces.push(readPiece(fd, CHUNK));
      return pieces.length <= 2 ? pieces[0] : Buffer.concat(pieces);
    });
    return fromBytes(bytes, encoding);
  },

  writeFile(file, data, options) {
    const { encoding, flag = "w", mode } = optionsOf(options);
    const bytes = toBytes(data, encoding);
    withDescriptor(file, flag, mode, (fd) => operations.write(fd, bytes));
  },
  appendFile: (file, data, options) => operations.writeFile(file, data, { flag: "a", ...optionsOf(options) }),

  stat: (file, options) => stat("stat", file, options),
  lstat: (file, options) => stat("lstat", file, options),
  fstat: (fd, options) =>
    attempt("fstat", [], () => {
      const found = shared.has(fd) && native.statShared(shared.get(fd));
      const isOurs = !found || (opened.has(fd) && found[0] === constants.S_IFREG);
      return statsOf(isOurs ? native.statOpen(fd) : found, options);
    }),
  access: (file, wanted = 0) =>
    attempt("access", [file], (absolute) => {
      native.stat(absolute, true);
      if (((native.mode(absolute) >> 6) & wanted) !== wanted) throw "EACCES";
    }),
  chmod: (file, mode) =>
    attempt("chmod", [file], (absolute) => {
      native.stat(absolute, true);
      native.setMode(absolute, octal(mode));
    }),
  fchmod: (fd, mode) => operations.chmod(opened.get(fd)?.absolute, mode),
  futimes: (fd, accessed, modified) =>
    attempt("futime", [], () => native.setTimes(fd, seconds(accessed), seconds(modified))),
  utimes(file, accessed, modified) {
    const flags = operations.stat(file).isDirectory() ? "r" : "r+";
    withDescriptor(file, flags, undefined, (fd) => operations.futimes(fd, accessed, modified));
  },
  ftruncate: (fd, length = 0) => attempt("ftruncate", [], () => native.truncate(fd, length)),
  truncate: (file, length) => withDescriptor(file, "r+", undefined, (fd) => operations.ftruncate(fd, length)),
  // Every write has reached the host by the time it returns.
  fsync: (fd) => void operations.fstat(fd),
  fdatasync: (fd) => operations.fsync(fd),

  readdir(folder, options) {
    const { withFileTypes, recursive } = optionsOf(options);
    const [found, pending] = [[], [""]];
    for (const below of pending) {
      const parent = below ? path.join(nameOf(folder), below) : nameOf(folder);
      for (const [name, kind] of attempt("scandir", [parent], native.readFolder)) {
        const relative = below ? `${below}/${name}` : name;
        found.push(withFileTypes ? new Dirent(name, kind, parent) : relative);
        if (recursive && kind === constants.S_IFDIR) pending.push(relative);
      }
    }
    return found;
  },

  mkdir: (folder, options) =>
    attempt("mkdir", [folder], (absolute) => {
      const missing = options?.recursive && kindOf(absolute) === constants.S_IFDIR ? [] : [absolute];
      while (options?.recursive && missing.length > 0 && !kindOf(path.dirname(missing[0])))
        missing.unshift(path.dirname(missing[0]));
      for (const each of missing) {
        native.createFolder(each);
        const mode = unusualMode(typeof options === "object" ? options?.mode : options, 0o777);
        if (mode !== false) native.setMode(each, mode);
      }
      return options?.recursive ? missing[0] : undefined;
    }),

  mkdtemp(prefix) {
    const folder = nameOf(prefix) + native.random(3).toHex();
    operations.mkdir(folder, { mode: 0o700 });
    return folder;
  },

  rm(file, { force, recursive } = {}) {
    const stats = stat("lstat", file, { throwIfNoEntry: !force });
    if (stats?.isDirectory() && !recursive)
      throw codedError("ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${file}`);
    if (stats) attempt("rm", [file], (absolute) => removeTree(absolute, stats.mode & constants.S_IFMT));
  },
  rmdir: (folder, options) =>
    options?.recursive ? operations.rm(folder, options) : attempt("rmdir", [folder], native.removeFolder),
  unlink: (file) => attempt("unlink", [file], native.removeFile),
  rename: (from, to) => attempt("rename", [from, to], native.rename),
  readlink: (file) => attempt("readlink", [file], native.readLink),
  realpath: (file) => attempt("realpath", [file], realPath),
  symlink: unsupported("Creating links"),
  link: unsupported("Creating links"),

  copyFile(from, to, flags = 0) {
    const bytes = attempt("copyfile", [from, to], (source) => native.readFile(source));
    const isItself = exists(to) && operations.realpath(from) === operations.realpath(to);
    // Writing it again would first empty the only copy.
    if (isItself && !(flags & constants.COPYFILE_EXCL)) return;
    // What is copied from a read-only place is meant to be worked on.
    const mode = (operations.stat(from).mode & 0o777) | 0o200;
    operations.writeFile(to, bytes, { flag: flags & constants.COPYFILE_EXCL ? "wx" : "w", mode });
  },

  cp(from, to, options = {}) {
    [from, to] = [nameOf(from), nameOf(to)];
    if (options.filter && !options.filter(from, to)) return;
    if (`${path.resolve(to)}/`.startsWith(`${path.resolve(from)}/`))
      throw codedError("ERR_FS_CP_EINVAL", `Cannot copy ${from} into itself`);
    const isFolder = operations.stat(from).isDirectory();
    if (isFolder && !options.recursive)
      throw codedError("ERR_FS_EISDIR", `Recursive option is required to copy a directory: ${from}`);
    operations.mkdir(isFolder ? to : path.dirname(to), { recursive: true });
    if (isFolder)
      for (const name of operations.readdir(from))
        operations.cp(path.join(from, name), path.join(to, name), options);
    else if (options.force !== false) operations.copyFile(from, to);
    else if (options.errorOnExist || !kindOf(path.resolve(to)))
      operations.copyFile(from, to, constants.COPYFILE_EXCL);
    else return;
    if (options.preserveTimestamps && !isFolder) {
      const { atime, mtime } = operations.stat(from);
      operations.utimes(to, atime, mtime);
    }
  },
};

export function exists(file) {
  try {
    return Boolean(attempt("access", [file], (absolute) => absolute && kindOf(absolute)));
  } catch {
    return false;
  }
}
