export default function (pi) {
  pi.on("tool_result", async (event, context) => {
    try {
      if (event.toolName !== "bash") return;
      const hint = await deliver({
        event,
        cwd: context.cwd,
        session_id: context.sessionManager.getSessionId(),
        transcript_path: context.sessionManager.getSessionFile(),
      });
      if (!hint) return;
      // Pi drops structuredContent unless it comes back with the content.
      return {
        content: [...event.content, { type: "text", text: hint }],
        structuredContent: event.structuredContent,
      };
    } catch {
      // The command's result matters more than our record of it.
    }
  });
}
