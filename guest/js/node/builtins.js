// The table of Node's modules, and the globals.

import process from "./process.js";
import * as abort from "__wasm_rquickjs_builtin/abort_controller";
import * as encoding from "__wasm_rquickjs_builtin/encoding";
import { Blob, File } from "__wasm_rquickjs_builtin/http_blob";
import { FormData } from "__wasm_rquickjs_builtin/http_form_data";
import { Intl } from "__wasm_rquickjs_builtin/intl";
import structuredClone from "__wasm_rquickjs_builtin/structured_clone";
import assert from "node:assert";
import buffer from "node:buffer";
import console from "node:console";
import events, { CustomEvent, Event, EventTarget } from "node:events";
import path from "node:path";
import punycode from "node:punycode";
import querystring from "node:querystring";
import stream from "node:stream";
import consumers from "node:stream/consumers";
import streamPromises from "node:stream/promises";
import * as webStreams from "node:stream/web";
import { StringDecoder } from "node:string_decoder";
import url from "node:url";
import util from "node:util";
import child_process from "./child_process.js";
import crypto from "./crypto.js";
import { Headers, Request, Response, fetch } from "./fetch.js";
import fs from "./fs.js";
import { http, https } from "./http.js";
import { MessageChannel, MessageEvent, MessagePort } from "./messages.js";
import * as platform from "./platform.js";
import readline from "./readline.js";
import { stderr, stdin, stdout } from "./stdio.js";
import timers from "./timers.js";
import zlib from "./zlib.js";

const { performance, ...platformModules } = platform;

export const builtins = {
  __proto__: null,
  ...platformModules,
  assert,
  buffer,
  child_process,
  console,
  crypto,
  events,
  fs,
  http,
  https,
  path,
  process,
  punycode,
  querystring,
  readline,
  stream,
  string_decoder: { StringDecoder },
  timers,
  url,
  util,
  zlib,
  "assert/strict": assert.strict,
  constants: fs.constants,
  "dns/promises": platform.dns.promises,
  "fs/promises": fs.promises,
  "path/posix": path.posix,
  "path/win32": path.win32,
  perf_hooks: { performance },
  "readline/promises": readline.promises,
  "stream/consumers": consumers,
  "stream/promises": streamPromises,
  "stream/web": { ...webStreams },
  "timers/promises": timers.promises,
  "util/types": util.types,
};

/** The key in `builtins` for a specifier, if it names one. */
export function builtinName(specifier) {
  const name = specifier.replace(/^node:/, "");
  return name in builtins ? name : undefined;
}

Object.assign(process, { stdin, stdout, stderr, getBuiltinModule: (name) => builtins[builtinName(name)] });
Object.assign(buffer, { atob, btoa });
// The borrowed one does not know the working directory.
const { pathToFileURL } = url;
url.pathToFileURL = (name) =>
  pathToFileURL(path.resolve(name).replace(/(?<=.)$/, name.endsWith("/") ? "/" : ""));

const { promises: _, ...timerFunctions } = timers;
const globals = {
  ...abort,
  ...encoding,
  ...webStreams,
  ...timerFunctions,
  Blob,
  CustomEvent,
  Event,
  EventTarget,
  File,
  FormData,
  Headers,
  Intl,
  MessageChannel,
  MessageEvent,
  MessagePort,
  Request,
  Response,
  console,
  fetch,
  performance,
  structuredClone,
  Buffer: buffer.Buffer,
  URL: url.URL,
  URLSearchParams: url.URLSearchParams,
  crypto: crypto.webcrypto,
  global: globalThis,
  navigator: {
    hardwareConcurrency: 1,
    language: "en-US",
    languages: ["en-US"],
    platform: "linux",
    userAgent: `Node.js/${parseInt(process.versions.node)}`,
  },
};
for (const [name, value] of Object.entries(globals)) {
  Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
}
