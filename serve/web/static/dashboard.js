// Pages work without this. It tells the server the viewer's time zone, and gives "/" to the search box.
"use strict";

{
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `mw_zone=${encodeURIComponent(zone)}`;
  const isStored = () => document.cookie.split("; ").includes(cookie);
  if (!isStored()) {
    document.cookie = `${cookie}; path=/; max-age=31536000; samesite=strict`;
    const shown = [...document.querySelectorAll("time[datetime]")].map((time) => time.dateTime);
    const isLocal = (iso) => new Date(iso).getTime() === new Date(iso.slice(0, 19)).getTime();
    if (isStored() && !shown.every(isLocal)) location.reload();
  }

  document.addEventListener("keydown", (event) => {
    const box = document.querySelector("input[type=search]");
    const isTyping = event.target.closest("input, select, textarea");
    if (box && event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      box.select();
    }
  });
}
