#!/usr/bin/env node
// The npm package's command: starts this platform's binary, and stands in for it as closely as a parent can.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const path = require("node:path");
const { name, optionalDependencies } = require("./package.json");

const isWindows = process.platform === "win32";
const isFromNpx = process.env.npm_lifecycle_event === "npx" && /\bdeliberation\b/.test(process.env.npm_lifecycle_script);
const parent = process.ppid;

/** @type {(message: string) => never} */
function fail(message) {
  console.error(`deliberation: ${message}`);
  process.exit(2);
}

/** @type {() => string} */
function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const holder = `${name}-${platform}`;
  if (!(holder in optionalDependencies)) {
    fail(`there is no binary for ${platform}. Build it from source, with cargo.`);
  }
  try {
    return require.resolve(`${holder}/deliberation${isWindows ? ".exe" : ""}`);
  } catch {
    const libc = process.platform === "linux" ? " It needs glibc; with musl, build it from source." : "";
    fail(`${holder} is not installed. Install ${name} again, with optional dependencies.${libc}`);
  }
}

// npx puts the project's node_modules/.bin first, from where the repository under review could supply `git` or `codex`.
/** @type {() => void} */
function restorePath() {
  const folders = process.env.PATH.split(path.delimiter);
  const lastAdded = folders.findIndex((folder) => path.basename(folder) === "node-gyp-bin");
  process.env.PATH = folders.slice(lastAdded + 1).join(path.delimiter);
}

// SIGKILL cannot be passed on, so a shell waits on a pipe from us. On Windows, Node.js ends its children by itself.
/** @type {(binary: import("node:child_process").ChildProcess) => (then: () => void) => void} */
function stopWithUs(binary) {
  const script = 'read -r _ || kill "$0"';
  const options = { stdio: ["pipe", "ignore", "ignore"], detached: true };
  const guard = spawn("/bin/sh", ["-c", script, String(binary.pid)], options);
  for (const part of [guard, guard.stdin]) part.on("error", () => {});
  return (then) => guard.stdin.end("done\n", then);
}

if (isFromNpx) restorePath();
const binary = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
binary.on("error", (error) => fail(`${binary.spawnfile} did not start: ${error.code}`));
const dismissGuard = isWindows || !binary.pid ? (then) => then() : stopWithUs(binary);

// A console on Windows gives Ctrl-C to the binary too, and `kill` there would leave it no time to record its run.
const signals = isWindows ? ["SIGINT"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
for (const signal of signals) process.on(signal, () => isWindows || binary.kill(signal));

// npx passes a signal only to the shell between us, which may die of it and pass nothing on.
if (isFromNpx && !isWindows) setInterval(() => process.ppid === parent || binary.kill(), 250).unref();

binary.on("exit", (code, signal) =>
  dismissGuard(() => {
    if (signal) {
      process.removeAllListeners(signal);
      process.kill(process.pid, signal);
    }
    process.exit(code ?? 128 + constants.signals[signal]);
  }),
);
