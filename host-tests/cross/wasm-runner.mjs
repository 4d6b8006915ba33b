// Runs a WebAssembly program that prints through `fdsync_cross::Console`.
import { readFileSync } from "node:fs";

const text = (start, len) => Buffer.from(instance.exports.memory.buffer, start, len).toString();
const host = {
  print: (start, len) => process.stdout.write(text(start, len)),
  print_error: (start, len) => console.error(text(start, len)),
};
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { host });
process.exitCode = instance.exports.main(0, 0);
