// Runs the programs beside it under Valgrind and node, and checks what `rtrv leaks` says of them.
// Usage: node verify.mjs RTRV SCRATCH_FOLDER
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const [rtrv, scratch] = process.argv.slice(2);
const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

function leaks(status, ...words) {
  const answer = spawnSync(rtrv, ["leaks", "--json", ...words], { encoding: "utf8" });
  assert.equal(answer.status, status, answer.stdout + answer.stderr);
  const lines = answer.stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  return { of: (kind) => lines.filter((line) => line.kind === kind), stderr: answer.stderr };
}

function snapshots(program, ...words) {
  const folder = mkdtempSync(join(scratch, "heap-"));
  execFileSync(process.execPath, [beside(program), folder, ...words]);
  return readdirSync(folder).map((name) => join(folder, name));
}

function checkRoots(program, files, planted) {
  const names = leaks(1, "--top", "100", ...files)
    .of("leak")
    .map((root) => root.name);
  for (const leak of planted) {
    assert.ok(
      names.some((name) => name.includes(leak)),
      `${leak} is not among ${names}`,
    );
  }
  const real = names.filter((name) => planted.some((leak) => name.includes(leak)));
  console.log(
    `${program}: all ${planted.length} leaks named; ${real.length} of ${names.length} roots are real`,
  );
  assert.ok(real.length >= 0.8 * names.length, `${names}`);
  return names;
}

function checkNode() {
  const panel = snapshots("panel.js");
  const names = checkRoots("panel.js", panel, ["history", "byId", "lines", "redraw"]);
  assert.ok(!names.some((name) => name.includes("recent")), "the bounded queue is called a leak");
  const dismissed = leaks(1, "--verbose", ...panel).of("dismissed");
  assert.ok(dismissed.some((candidate) => candidate.name.includes("recent")));
  assert.match(leaks(2, panel[0], snapshots("panel.js")[1]).stderr, /different processes/);

  const planted = "Export Dictionary Integers Buffers List Promise Shared Event Log Copy Chain Text".split(
    " ",
  );
  checkRoots(
    "patterns.mjs",
    snapshots("patterns.mjs"),
    planted.map((name) => `leaky${name}`),
  );
  leaks(0, ...snapshots("patterns.mjs", "4", "healthy"));
}

function checkValgrind() {
  const [library, program, xml] = ["libdriver.so", "controller", "run.xml"].map((name) =>
    join(scratch, name),
  );
  const flags = ["-g", "-O0", "-Wall", "-Wextra", "-Werror", "-Wno-uninitialized"];
  execFileSync("cc", [...flags, "-shared", "-fPIC", beside("driver.c"), "-o", library]);
  execFileSync("cc", [...flags, beside("controller.c"), library, "-o", program]);
  spawnSync("valgrind", ["--xml=yes", `--xml-file=${xml}`, "--show-leak-kinds=all", program, "terminate"]);
  const report = leaks(1, xml);
  const lost = report.of("error").filter((error) => error.error === "Leak_DefinitelyLost");
  const sites = Object.fromEntries(lost.map((error) => [error.site.function, error.bytes]));
  assert.deepEqual(sites, { lose_buffer: 3000, lose_list: 2880, driver_poll: 1440, lose_name: 180 });
  const libraries = report.of("library").map((found) => [found.library.split("/").at(-1), found.bytes]);
  assert.deepEqual(Object.fromEntries(libraries), { controller: 6060, "libdriver.so": 1440 });
  const [{ signal, checks }] = report.of("process");
  assert.equal(signal, "SIGTERM");
  assert.deepEqual(
    checks.map((check) => check.lost_bytes),
    [2500, 5000, 7500, 7500],
  );
  const underOption = (option) => {
    spawnSync("valgrind", ["--xml=yes", `--xml-file=${xml}`, option, program, "terminate"], { cwd: scratch });
    return xml;
  };
  assert.equal(leaks(1, underOption("--gen-suppressions=all")).of("process")[0].lost_bytes, 7500);
  // Protocol 6 states its totals, and earlier ones leave a file that cannot tell.
  const hidden = underOption("--show-leak-kinds=none");
  leaks(readFileSync(hidden, "utf8").includes("<leak_summary>") ? 1 : 2, hidden);
  console.log(`controller.c: all 4 leaks named, to the byte; ${lost.length} sites reported`);
}

checkValgrind();
checkNode();
