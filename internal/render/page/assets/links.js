
// A link to a section would replace what the address holds.
for (const link of document.querySelectorAll('nav a[href^="#"]')) {
  link.addEventListener("click", event => {
    if (!location.hash.includes("=")) return;
    event.preventDefault();
    document.getElementById(link.hash.slice(1)).scrollIntoView();
  });
}

// A comparison can lie anywhere, so its links to runs say the way back. Only a relative path to such a page is taken.
{
  const back = address.get("back"), parents = document.querySelector(".parents");
  if (/^([\w.%~+-]+\/)*comparison\.html$/.test(back)) {
    const link = Object.assign(element("a", "", "← The comparison"), { href: back });
    if (![...parents.children].some(other => other.href === link.href)) parents.append(link);
  }
}
