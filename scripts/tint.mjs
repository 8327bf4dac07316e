#!/usr/bin/env node
// Compiles every .wgsl file in a folder with Tint, Chrome's WGSL compiler, which refuses some code that naga accepts.
//
//     tangentprop check --save-kernels DIR
//     scripts/tint.mjs DIR

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

function die(message) {
    console.error(message);
    process.exit(1);
}

async function loadDawn() {
    const project = join(import.meta.dirname, "..");
    const install = spawnSync("bash", ["-c", ". scripts/install.sh && need_dawn target/dawn"], {
        cwd: project,
        stdio: "inherit",
    });
    if (install.status !== 0) die("npm's webgpu package could not be installed");
    return import(pathToFileURL(createRequire(join(project, "target/dawn/")).resolve("webgpu")));
}

if (process.argv.length !== 3) die("Usage: scripts/tint.mjs DIR");
const folder = process.argv[2];
const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".wgsl")) : [];
if (names.length === 0) die(`there are no .wgsl files in ${folder}`);

// The null back end needs no driver. Dawn crashes if its instance is collected while in use, so it is kept in a global.
globalThis.gpu = (await loadDawn()).create(["backend=null"]);
const adapter = await globalThis.gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features] });

let rejected = 0;
for (const path of names.sort().map((name) => join(folder, name))) {
    device.pushErrorScope("validation");
    device.createShaderModule({ code: readFileSync(path, "utf8") });
    const error = await device.popErrorScope();
    if (error) {
        rejected += 1;
        console.error(`${path}: ${error.message.trim()}\n`);
    }
}
console.log(`Tint accepts ${names.length - rejected} of ${names.length} kernels`);
process.exit(rejected === 0 ? 0 : 1);
