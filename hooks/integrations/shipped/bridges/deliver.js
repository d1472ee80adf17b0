import { spawn } from "node:child_process";

// Resolves to what the hook printed, or to "" if anything goes wrong. It never rejects.
function deliver(payload) {
  return new Promise((resolve) => {
    const input = JSON.stringify(payload);
    const child = spawn(HOOK.program, ["--from-hook", HOOK.client], {
      env: { ...process.env, ...HOOK.environment },
      stdio: ["pipe", "pipe", "ignore"],
    });
    const printed = [];
    const finish = (text) => {
      clearTimeout(timer);
      resolve(text);
    };
    const timer = setTimeout(() => {
      finish("");
      child.kill("SIGKILL");
      child.stdout?.destroy();
    }, HOOK.timeout);
    child.on("error", () => finish(""));
    child.on("close", (code) => finish(code === 0 ? Buffer.concat(printed).toString().trim() : ""));
    child.stdout.on("data", (chunk) => printed.push(chunk));
    child.stdin.on("error", () => {});
    child.stdin.end(input);
  }).catch(() => "");
}
