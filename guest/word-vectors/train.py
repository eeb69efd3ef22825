#!/usr/bin/env python3
"""Make word-vectors.txt, the table that tells search which words mean alike.

    train.py FOLDER

FOLDER holds the public skills that README.md names. It needs sentence-transformers and scipy, and
downloads two models from huggingface.co.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy
import torch
from scipy import sparse
from scipy.sparse.linalg import svds
from sentence_transformers import SentenceTransformer
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

HERE = Path(__file__).parent
MODELS = ["sentence-transformers/all-MiniLM-L12-v2", "sentence-transformers/all-mpnet-base-v2"]
DIMENSIONS = 160
# A word that the models' vocabulary lacks is kept if this many skills use it, and a summary or request does.
MIN_SKILLS = 4
# More steps learn the requests by heart.
STEPS = 300
BATCH = 512
# The chance that a skill loses a word which it shares with its request, so that meaning must match them.
HIDDEN = 0.45
# As in catalog/src/search.
RELATED = 0.1


@dataclass
class Skill:
    """Each text is a list of words."""

    summary: list[str]
    searched_body: list[str]
    # Without code, and without the sentences that an earlier skill has too.
    prose: list[str]
    requests: list[list[str]]


class Vocabulary:
    """Gives each word a row, the most common first. Search ignores some endings, so such forms share one."""

    def __init__(self, pieces: dict[str, int], skills: list[Skill]) -> None:
        self.uses = Counter(word for skill in skills for word in sorted({*skill.summary, *skill.prose}))
        common = [word for word in sorted(pieces, key=pieces.__getitem__) if word.isascii() and word.isalpha()]
        topical = {word for skill in skills for text in [skill.summary, *skill.requests] for word in text}
        technical = [word for word, count in self.uses.most_common() if count >= MIN_SKILLS and word in topical]
        self.forms = dict.fromkeys(word for word in common + technical if len(word) > 1 and word[0].isalpha())
        self.base = cache(lambda word: base_form(word, self.forms))
        self.row = {base: row for row, base in enumerate(dict.fromkeys(map(self.base, self.forms)))}

    def rows(self, words: list[str]) -> list[int]:
        return [self.row[base] for base in map(self.base, words) if base in self.row]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    skills = list(read_skills(parser.parse_args().folder))
    random.seed(0)

    models = [SentenceTransformer(name) for name in MODELS]
    vocabulary = Vocabulary(models[0].tokenizer.get_vocab(), skills)
    features = torch.hstack([*(meanings(model, vocabulary) for model in models), 0.8 * company(skills, vocabulary)])
    vectors = train(features, [skill for skill in skills if skill.requests], vocabulary)

    # Letters from `a` to `o` stand for -7 to 7.
    levels = (vectors * 2.7 * DIMENSIONS**0.5).round().clamp(-7, 7).int() + ord("h")
    text = "".join(f"{word} {bytes(levels[row].tolist()).decode()}\n" for word, row in vocabulary.row.items())
    (HERE / "word-vectors.txt").write_text(text)


def read_skills(folder: Path) -> Iterator[Skill]:
    """Leaves out copies, skills that were made from a template, and those that are not in English."""
    source = (HERE / "../catalog/src/search/words.rs").read_text()
    stop_words = set(re.findall(r'"(\w+)"', source.partition("const STOP_WORDS")[2].partition("];")[0]))

    def words(text: str) -> list[str]:
        return [word for word in re.findall("[a-z0-9]+", text.lower()) if word not in stop_words]

    lines = [line.split("\t") for line in (HERE / "requests.tsv").read_text().splitlines() if line[0] != "#"]
    unclaimed = {name: requests for name, *requests in lines}
    seen = set()
    for path in sorted(filter(Path.is_file, folder.rglob("SKILL.md"))):
        frontmatter, _, body = path.read_text(errors="replace").partition("\n---")
        summary = " ".join(re.findall(r"\n(?:name|description):(.*(?:\n .*)*)", frontmatter))
        sentences = []
        for sentence in re.split(r"\n|(?<=[.?!]) ", re.sub("```.*?```", "", body, flags=re.DOTALL)):
            if sentence not in seen and 3 <= len(found := words(sentence)) <= 40:
                seen.add(sentence)
                sentences.append(found)
        requests = [words(request) for request in unclaimed.pop(path.parent.name, [])]
        if requests or (len(sentences) >= 12 and re.search(r"\b(the|and|for|when)\b", summary)):
            prose = [word for sentence in sentences for word in sentence]
            yield Skill(words(summary)[:150], words(body[:10_000]), prose, requests)


def base_form(word: str, known: Container[str]) -> str:
    for ending, new in [("ies", "y"), ("(?<![su])s", ""), ("(ed|ing)", "e"), ("(ed|ing)", "")]:
        shorter = re.sub(f"(?<=...){ending}$", new, word)
        if shorter != word and shorter in known:
            return base_form(shorter, known)
    return word


def meanings(model: SentenceTransformer, vocabulary: Vocabulary) -> Tensor:
    """What the model makes of each word alone, averaged over the word's forms."""
    forms = list(vocabulary.forms)
    vectors = model.encode(forms, batch_size=256, normalize_embeddings=True, convert_to_tensor=True)
    weights = torch.tensor([[(vocabulary.uses[word] + 3) ** 0.5] for word in forms])
    sums = torch.zeros(len(vocabulary.row), vectors.shape[1])
    return centered(sums.index_add(0, torch.tensor(vocabulary.rows(forms)), vectors * weights))


def company(skills: list[Skill], vocabulary: Vocabulary) -> Tensor:
    """Which words each appears near in skills: positive pointwise mutual information, factored."""
    texts = [vocabulary.rows(skill.summary + skill.prose) for skill in skills]
    passages = [text[start : start + 25] for text in texts for start in range(0, len(text), 25)]
    mentions = shares(passages, vocabulary).sign()
    is_frequent = mentions.sum(0) >= 4
    mentions = mentions[:, is_frequent]
    pairs = (mentions.T @ mentions).tocoo()
    totals = pairs.sum(1)
    chance = totals[pairs.row] * totals[pairs.col] ** 0.75 / (totals**0.75).sum()
    pairs.data = numpy.log(pairs.data / chance).clip(min=0)
    left, strengths, _ = svds(pairs.tocsr(), 256, random_state=0)
    vectors = torch.zeros(len(vocabulary.row), 256)
    vectors[is_frequent] = centered(torch.tensor(left * strengths**0.5).float())
    return vectors


def train(features: Tensor, skills: list[Skill], vocabulary: Vocabulary) -> Tensor:
    """Projects the features so that the formula of catalog/src/search ranks each request's skill first."""
    documents = shares([vocabulary.rows(skill.summary) for skill in skills], vocabulary)
    documents += 1.3 * shares([vocabulary.rows(skill.searched_body) for skill in skills], vocabulary)
    frequency = torch.tensor((documents > 0).sum(0))
    rarity = torch.log2((len(skills) + 1) / (frequency + 0.5))[:, None]
    chance = 1.3 / (torch.arange(len(features)) + 25)[:, None]
    used = features[frequency > 0]
    features = normalize(features @ torch.linalg.eigh(used.T @ used).eigenvectors.flip(1)[:, :512])

    projection = torch.eye(512, DIMENSIONS, requires_grad=True)
    corrections = torch.zeros(len(features), DIMENSIONS, requires_grad=True)
    optimizer = torch.optim.AdamW(
        [{"params": [projection], "lr": 2e-3, "weight_decay": 0}, {"params": [corrections], "weight_decay": 1}], 7e-4
    )
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    for _ in range(STEPS):
        batch = random.sample(range(len(skills)), min(BATCH, len(skills)))
        queries = shares([vocabulary.rows(random.choice(skills[index].requests)) for index in batch], vocabulary).sign()
        hidden = queries.copy()
        hidden.data *= [random.random() < HIDDEN for _ in hidden.data]
        asked, asked_rows = dense(queries)
        offered, offered_rows = dense(documents[batch] - documents[batch] * hidden)

        vectors = normalize(features @ projection + corrections)
        closeness = (vectors[asked_rows] @ vectors[offered_rows].T - RELATED).relu() / (1 - RELATED)
        word_scores = asked @ torch.log2(1 + closeness**2 @ offered.T / chance[asked_rows])
        weighted = vectors * rarity
        topics = normalize(asked @ weighted[asked_rows]) @ normalize(offered @ weighted[offered_rows]).T
        optimizer.zero_grad()
        torch.autograd.backward(cross_entropy(0.3 * (word_scores + 14 * topics), torch.arange(len(batch))))
        optimizer.step()
        schedule.step()
    return normalize(features @ projection + corrections).detach()


def shares(texts: list[list[int]], vocabulary: Vocabulary) -> sparse.csr_array:
    """How much of each text each word makes up."""
    lengths = numpy.array([len(text) for text in texts])
    places = (numpy.arange(len(texts)).repeat(lengths), [row for text in texts for row in text])
    return sparse.csr_array((1 / lengths.repeat(lengths), places), (len(texts), len(vocabulary.row)))


def dense(texts: sparse.csr_array) -> tuple[Tensor, Tensor]:
    """The columns of the words that occur, and which words those are."""
    rows = numpy.unique(texts.indices)
    return torch.tensor(texts[:, rows].toarray()).float(), torch.tensor(rows).long()


def centered(vectors: Tensor) -> Tensor:
    vectors = normalize(vectors)
    return normalize(vectors - vectors.mean(0))


if __name__ == "__main__":
    main()
