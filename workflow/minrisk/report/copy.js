// Copies the text that follows a "Copy" button. Where the browser refuses, it selects the text.
for (const button of document.querySelectorAll("button.copy")) {
  const holder = button.closest(".latex");
  const text = holder.querySelector("pre");
  const outcome = holder.querySelector("output");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      outcome.textContent = "Copied.";
    } catch {
      holder.querySelector("details").open = true;
      getSelection().selectAllChildren(text);
      outcome.textContent = "Selected: now copy it.";
    }
  });
}
