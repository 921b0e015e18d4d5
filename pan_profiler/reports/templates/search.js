// Shows the authors whose id, labels or shown texts hold every word typed, each at a word's start.
const box = document.getElementById("search");
const tally = document.getElementById("tally");
const plain = (text) => " " + text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
const sections = document.querySelectorAll("section");
const authors = [...document.querySelectorAll("#index tbody tr")].map((row, place) => {
  const section = sections[place];
  const cells = [...row.cells, ...section.querySelectorAll("td[dir]")];
  const id = plain(row.cells[0].textContent);
  const text = plain(cells.map((cell) => cell.textContent).join(" "));
  return { row, section, id, text: text + text.replace(/[^\p{L}\p{N}\p{M}]+/gu, " ") };
});
// Starts keep "male" from finding "female". Scripts without spaces have no starts to go by.
const unspaced = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{Extended_Pictographic}]/u;
const holds = (author, word) =>
  author.id.includes(word) || author.text.includes(unspaced.test(word) ? word : " " + word);

box.addEventListener("input", () => {
  const words = plain(box.value).split(" ").filter(Boolean);
  let shown = 0;
  for (const author of authors) {
    const matches = words.every((word) => holds(author, word));
    author.row.hidden = author.section.hidden = !matches;
    shown += matches;
  }
  tally.textContent = `${shown} of ${authors.length}`;
});

addEventListener("hashchange", () => {
  for (const details of document.querySelectorAll(":target details")) details.open = true;
});
