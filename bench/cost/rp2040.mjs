// Calls one function in rp2040js, and prints its result, instructions and cycles as JSON.
// Usage: node rp2040.mjs PACKAGE_DIRECTORY FLASH_FILE ENTRY STACK_POINTER
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const RETURN_ADDRESS = 0x1000;
const [packageDirectory, flashPath, entry, stackPointer] = process.argv.slice(2);
const { RP2040 } = await import(pathToFileURL(`${packageDirectory}/dist/esm/index.js`));

const chip = new RP2040();
const { core } = chip;
chip.flash.set(readFileSync(flashPath));
core.PC = Number(entry);
core.SP = Number(stackPointer);
core.LR = RETURN_ADDRESS | 1;

let instructions = 0;
for (; core.PC !== RETURN_ADDRESS; instructions++) {
  core.executeInstruction();
}
console.log(JSON.stringify({ result: core.registers[0] | 0, instructions, cycles: core.cycles }));
