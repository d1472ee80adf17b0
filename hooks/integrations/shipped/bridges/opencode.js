export const MemoryWhale = async ({ directory, worktree }) => ({
  "tool.execute.after": async (input, output) => {
    try {
      if (input.tool !== "bash") return;
      const hint = await deliver({ directory, worktree, input, output });
      if (hint && typeof output.output === "string") output.output += `\n\n${hint}`;
    } catch {
      // The command's result matters more than our record of it.
    }
  },
});
