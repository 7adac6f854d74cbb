#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "io/lck_file.h"
#include "io/mutation.h"
#include "io/proof_file.h"
#include "io/residue_folder.h"
#include "io/result.h"
#include "io/save_file.h"
#include "io/save_folder.h"
#include "io/text.h"
#include "io/worktodo.h"

namespace lehmer {
namespace {

constexpr auto kLl = TestKind::kLucasLehmer;
constexpr auto kPrp = TestKind::kPrp;
constexpr Exponent kP = 127;
const std::string kId = "0123456789ABCDEF0123456789ABCDEF";

const std::vector<std::pair<std::string, std::string>> kLines{
    {"Test=86243", "Test=86243"},
    {"DoubleCheck=" + kId + ",84239371,75,1", "Test=" + kId + ",84239371"},
    {"\xef\xbb\xbf doublecheck = " + to_lower(kId) + " , 127 ,75.5, 1 \r\n",
     "Test=" + kId + ",127"},
    {"Test=N/A,FFT2=4M,127,70,0", "Test=127,70,0"},
    {"Test=0,127,70,1,", "Test=127"},
    {"Test=,1,2,127,-1", "Test=127"},
    {"PRP=127", "PRP=1,2,127,-1"},
    {"B1=1e6,B2=3e7;PRP=" + kId + ",1,2,127,-1,77,1.3",
     "B1=1000000,B2=30000000;PRP=" + kId + ",1,2,127,-1,77,1.3"},
    {"b2=500 ; PRP=127", "B1=0,B2=500;PRP=1,2,127,-1,99,1"},
    {"PMinus1=1,2,29,-1,1e2,5000,20,1000,\"233\"", "B1=100,B2=5000;Pfactor=1,2,29,-1,20,1,\"233\""},
    {"Pminus1=N/A,1,2,127,-1,100,0", "B1=100,B2=0;Pfactor=1,2,127,-1,99,1"},
    {"Pfactor=" + kId + ",1,2,127,-1,76.5,2", "Pfactor=" + kId + ",1,2,127,-1,76.5,2"},
    {"Pfactor=127,70,0", "Pfactor=1,2,127,-1,70,2"},
    {"PRPDC=n/a,1,2,2147482951,-1,99,0,3,1", "PRP=1,2,2147482951,-1"},
    {"PRP=1,2,29,-1,99,0,3,5,\"233, 1103\"", "PRP=1,2,29,-1,\"233,1103\""},
    {"PRP=1,2,29,-1,\"233\"", "PRP=1,2,29,-1,\"233\""},
    {"CERT=" + kId + ",1,2,127,-1,500", "Cert=" + kId + ",1,2,127,-1,500"},
};

TEST(Assignments, EveryFormHasItsMeaning) {
  for (const auto& [line, meaning] : kLines) {
    EXPECT_EQ(to_line(parse_assignment(line).value()), meaning);
    EXPECT_EQ(to_line(parse_assignment(meaning).value()), meaning);
  }
  for (const char* comment : {"", " \r\n", "# Test=127", "[Worker #1]", ";Test=127"}) {
    EXPECT_FALSE(parse_assignment(comment));
  }
}

TEST(Assignments, LoseOnlyTheirRequestForPm1) {
  EXPECT_EQ(without_pm1("\xef\xbb\xbf B1=9; Test=N/A, 127,70, 0 \r\n"),
            "\xef\xbb\xbf Test=N/A, 127,70, 1 \r\n");
  EXPECT_EQ(without_pm1("PRPDC=1,2,29,-1,7,1.3,3,5,\"233\""), "PRPDC=1,2,29,-1,7,0,3,5,\"233\"");
  EXPECT_EQ(without_pm1("PRP=127\n"), "PRP=127\n");
}

TEST(Assignments, WhatCannotBeRunIsRefusedByName) {
  const std::pair<const char*, const char*> cases[] = {
      {"Pminus1=1,2,127,-1,1000", "B1 and B2"},
      {"Pminus1=1,2,127,-1,0,1000", "B1 cannot"},
      {"Pminus1=1,2,127,-1,1000,1e15", "B2 cannot"},
      {"B1=1000,B2=10;PRP=127", "below B1"},
      {"B1=1000 PRP=127", "no ';'"},
      {"Pfactor=1,2,127,-1,-3,1", "negative"},
      {"Factor=127,60,70", "Factor"},
      {"Test=125", "not prime"},
      {"Test=1", "not prime"},
      {"Test=4294967311", "too large"},
      {"Test=127x", "not a whole number"},
      {"Test=", "missing"},
      {"Test 127", "no '='"},
      {"PRP=3,2,127,-1", "2^p-1"},
      {"PRP=1,2,127,1", "2^p-1"},
      {"PRP=1,2,127,-1,70,0,5,1", "base 5"},
      {"PRP=1,2,127,-1,70,0,3,4", "type 4"},
      {"PRP=1,2,29,-1,70,0,3,1,\"233\"", "type 1"},
      {"PRP=1,2,29,-1,\"239\"", "not a proper factor"},
      {"PRP=1,2,29,-1,\"233,233\"", "repeat"},
      {"PRP=1,2,11,-1,\"23,89\"", "no cofactor"},
      {"PRP=1,2,29,-1,\"233", "quoted list"},
      {"Test=29,\"233\"", "Only a PRP"},
      {"PRP=1,2,127,-1,70,0,3,1,9", "too many"},
      {"Cert=1,2,127,-1", "squarings"}};
  for (const auto& [line, cause] : cases) {
    EXPECT_NE(parse_work(line).at(0).refusal.find(cause), std::string::npos) << line;
  }
}

Snapshot sample_save() {
  return {.iteration = 47,
          .value = mersenne(kP) / 7,
          .checked = false,
          .block = 20,
          .res64 = 0xabcdef,
          .within_block = mersenne(kP) / 11,
          .shift = 5,
          .trusted = 6,
          .errors = {1, 2, 3, 4, 5, 6},
          .seconds = 1.5,
          .longer_than = 4096};
}

TEST(Saves, KeepEveryFieldAndShowAnyChange) {
  const Bytes bytes = encode_save(sample_save(), kPrp, kP);
  EXPECT_TRUE(bytes.starts_with(
      "OWL PRP 13 N=1*2^127-1 k=40 block=20 res64=0000000000abcdef err=5 time=1.500000\n"));
  EXPECT_TRUE(decode_save(bytes, kPrp, kP) == sample_save());
  EXPECT_FALSE(decode_save(bytes, kLl, kP));
  EXPECT_FALSE(decode_save(bytes, kPrp, 113));
  EXPECT_FALSE(decode_save(bytes + '\0', kPrp, kP));
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    Bytes damaged = bytes;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    EXPECT_FALSE(decode_save(damaged, kPrp, kP)) << bit;
  }
  // Cut exactly at the trailer, it is PRPLL's save of the block's start.
  const std::size_t front = bytes.find('\n') + 1 + stored_residue_size(kP);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_EQ(decode_save(bytes.substr(0, size), kPrp, kP).has_value(), size == front) << size;
  }
}

TEST(Saves, OfPm1KeepBothStages) {
  Snapshot first = sample_save();
  first.pm1 = {.bounds = {50, 6'000'000'000}, .first_stage = 90, .length = 5'000'000'000};
  Snapshot second{.iteration = 90, .value = 77, .pm1 = first.pm1};
  second.pm1->power = 78;
  for (const Snapshot& save : {first, second}) {
    const Bytes bytes = encode_save(save, TestKind::kPm1, kP);
    EXPECT_TRUE(decode_save(bytes, TestKind::kPm1, kP) == save);
    EXPECT_FALSE(decode_save(bytes, kPrp, kP));
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      EXPECT_FALSE(decode_save(bytes.substr(0, size), TestKind::kPm1, kP)) << size;
    }
  }
  EXPECT_TRUE(encode_save(second, TestKind::kPm1, kP)
                  .starts_with("LEHMER PM1 1 N=1*2^127-1 k=90 block=1 res64=0000000000000000 err=0 "
                               "B1=50 B2=6000000000 stage1=90 of=5000000000 time=0.000000\n"));
  EXPECT_FALSE(decode_save(encode_save(sample_save(), kPrp, kP), TestKind::kPm1, kP));
}

TEST(Saves, OfALaterReleaseAreNotTakenForDamaged) {
  Bytes bytes = encode_save(sample_save(), kPrp, kP);
  bytes[bytes.find("lehmer\r\n") + 8] = 2;
  bytes.resize(bytes.size() - Sha3::kSize);
  bytes += Sha3{}.add(bytes).finish();
  EXPECT_THROW(decode_save(bytes, kPrp, kP), Failure);
}

TEST(Saves, OfPrpllOpenInBothItsFormats) {
  const Bytes residue = encode_residue(99, kP);
  const std::string crc = from_bytes(residue.substr(0, 4)).get_str();
  const std::pair<TestKind, Bytes> files[] = {
      {kLl, "OWL LL 13 N=1*2^127-1 k=100 time=3.250000\n" + residue},
      {kLl, "OWL LL 1 E=127 k=100 CRC=" + crc + "\n" + residue.substr(4)},
      {kPrp,
       "OWL PRP 13 N=1*2^127-1 k=100 block=50 res64=00000000000000ff err=2 time=3\n" + residue},
      {kPrp, "OWL PRP 12 127 100 50 00000000000000ff 2 " + crc + "\n" + residue.substr(4)}};
  for (const auto& [kind, bytes] : files) {
    const Snapshot save = decode_save(bytes, kind, kP).value();
    EXPECT_EQ(save.iteration, 100U);
    EXPECT_EQ(save.value, 99);
    EXPECT_EQ(save.shift, 0U);
    EXPECT_EQ(save.res64, kind == kPrp ? 255U : 0U);
    EXPECT_EQ(save.errors.gerbicz, kind == kPrp ? 2U : 0U);
  }
}

TEST(Results, CountErrorsAsPrime95Does) {
  EXPECT_EQ(error_code({}), "00000000");
  EXPECT_EQ(error_code({.jacobi = 1, .round_off = 2, .gerbicz = 3, .repeatable = 2}), "02300210");
  EXPECT_EQ(error_code({99, 99, 99, 99, 99, 99}), "3FF0FFF0");
}

class Folder : public testing::Test {
 protected:
  Folder() { make_folder(root); }
  ~Folder() override { fs::remove_all(root); }

  fs::path write(const char* name, const std::string& bytes) const {
    std::ofstream{root / name, std::ios::binary} << bytes;
    return root / name;
  }

  fs::path root =
      fs::temp_directory_path() / ("lehmer é " + std::to_string(std::random_device{}()));
  Monitor monitor;
  Background background;
  std::vector<std::string> notices;
  Notify notify = [this](const std::string& line) { notices.push_back(line); };
};

TEST_F(Folder, SavesKeepGenerationsAndPinsAndSetDamageAside) {
  SaveFolder saves{SaveFiles{root, kLl, kP}, 3, background, notify};
  for (std::uint64_t iteration = 10; iteration <= 60; iteration += 10) {
    saves.put({.iteration = iteration, .value = 9}, {20});
  }
  saves.flush();
  EXPECT_EQ(list_folder(root),
            (std::vector<std::string>{"127-000000020.ll", "127-000000050.ll", "127-000000060.ll"}));
  write("127-000000060.ll", "OWL");
  fs::copy_file(root / "127-000000020.ll", root / "127-000000070.ll");
  EXPECT_EQ(saves.newest()->iteration, 50U);
  EXPECT_EQ(notices.size(), 2U);
  saves.reject_from(50);
  EXPECT_EQ(saves.newest()->iteration, 20U);
  SaveFiles{root, kLl, kP}.clear();
  EXPECT_EQ(list_folder(root).size(), 3U);
}

TEST_F(Folder, AnUncheckedSaveLastsUntilACheckedOnePassesIt) {
  SaveFolder saves{SaveFiles{root, kPrp, kP}, 4, background, notify};
  saves.put(sample_save(), {});
  saves.put({.iteration = 40, .value = 9, .block = 20}, {});
  EXPECT_TRUE(saves.newest() == sample_save());
  saves.put({.iteration = 60, .value = 9, .block = 20}, {});
  EXPECT_EQ(saves.newest()->iteration, 60U);
  EXPECT_EQ(list_folder(root).size(), 2U);
}

TEST_F(Folder, AFailedSaveWarnsOnceAndSavingResumes) {
  SaveFolder saves{SaveFiles{write("folder", "in the way"), kLl, kP}, 4, background, notify};
  saves.put({.iteration = 1, .value = 9}, {});
  saves.put({.iteration = 2, .value = 9}, {});
  EXPECT_THROW(saves.flush(), Failure);
  EXPECT_EQ(notices.size(), 1U);
  remove_file(root / "folder");
  saves.put({.iteration = 3, .value = 9}, {});
  saves.flush();
  EXPECT_EQ(saves.newest()->iteration, 3U);
}

TEST_F(Folder, TheProofPowerFitsTheResiduesAndTheDisk) {
  ResidueFolder residues{root, 1009, background, notify};
  residues.put(253, 5);
  residues.put(505, 6);
  EXPECT_EQ(residues.get(505), 6);
  EXPECT_FALSE(residues.get(758));
  EXPECT_EQ(residues.power_at_hand(5, 0), 5);
  EXPECT_EQ(residues.power_at_hand(5, 600), 2);
  EXPECT_EQ(residues.power_at_hand(5, 800), 1);
  const ResidueFolder large{root, 140'000'021, background, notify};
  EXPECT_EQ(large.power_that_fits(10, 0, 30'000'000'000), 10);
  EXPECT_EQ(large.power_that_fits(10, 0, 6'000'000'000), 8);
  EXPECT_EQ(large.power_that_fits(10, 139'000'000, 6'000'000'000), 10);
  EXPECT_EQ(large.power_that_fits(10, 0, 100'000'000), 0);
}

TEST_F(Folder, RemovingALineLeavesAllOtherBytes) {
  const std::string before = "# caf\xe9\r\n\r\nFactor=1,2\r\nTest=" + kId + ",127\r\n";
  const std::string after = "[Worker #2]\rPRP=127";
  const Worktodo work{write("work", before + " test = 127,70,1\r\n" + after), monitor};
  work.remove({kLl, 127});
  work.remove({kLl, 131});
  EXPECT_EQ(read_text(root / "work"), before + after);
  EXPECT_EQ(work.current_id({kLl, 127}), kId);
  EXPECT_EQ(list_folder(root).size(), 1U);
}

TEST_F(Folder, ALockIsHonouredUntilItIsStale) {
  const Worktodo work{write("work", "Test=127\nTest=131\n"), monitor};
  const fs::path lock = write("work.lck", "");
  std::jthread fetcher{[&] {
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    write("work", "Test=127\nTest=131\nTest=137\n");
    remove_file(lock);
  }};
  work.remove({kLl, 127});
  fetcher.join();
  EXPECT_EQ(read_text(root / "work"), "Test=131\nTest=137\n");

  fs::last_write_time(write("work.lck", ""),
                      fs::file_time_type::clock::now() - 2 * LckFile::kStaleAfter);
  work.remove({kLl, 131});
  write("work.lck", "lehmer");  // As one of our own processes leaves it when killed.
  work.remove({kLl, 137});
  EXPECT_EQ(read_text(root / "work"), "");
  const LckFile held{root / "work", LckFile::Purpose::kChange, monitor};
  EXPECT_TRUE(size_of(lock));
}

TEST_F(Folder, TextThatIsNotUtf8IsNamed) {
  EXPECT_THROW(read_text(write("wide", {"\xff\xfeT\0e\0", 6})), Failure);
  EXPECT_THROW(read_text(write("wide", {"T\0e\0", 4})), Failure);
}

const std::string kProofOpening = "PRP PROOF\nVERSION=2\nHASHSIZE=64\n";

TEST_F(Folder, ProofHeadersOfPrime95AreRead) {
  const ProofFile proof{write(
      "proof", kProofOpening + "POWER=1x2\nBASE=5\nNUMBER=M29/233/1103\n" + "aaaabbbbccccdddd")};
  EXPECT_EQ(proof.header().shape.parts, 2);
  EXPECT_EQ(proof.header().shape.base, 5U);
  EXPECT_EQ(product(proof.header().factors), 233 * 1103);
  EXPECT_EQ(proof.last_value(), from_bytes("cccc"));
  EXPECT_THROW(ProofFile{write("huge", kProofOpening + "POWER=13\nNUMBER=M2147482951\nx")},
               Failure);
}

TEST_F(Folder, ParsersSurviveMutations) {
  std::vector<std::string> lines;
  for (const auto& [line, meaning] : kLines) {
    lines.push_back(line);
  }
  EXPECT_GT(fuzz(lines, 20'000,
                 [](const std::string& line) {
                   const auto work = parse_assignment(line);
                   EXPECT_TRUE(!work || parse_assignment(to_line(*work))->same_work(*work)) << line;
                   if (work && work->kind != TestKind::kPm1) {
                     const auto test = parse_assignment(without_pm1(line));
                     EXPECT_TRUE(test->same_work(*work) && test->id == work->id && !test->pm1)
                         << line;
                   }
                   return true;
                 }),
            0);
  const Bytes residue = encode_residue(99, kP);
  const std::vector<Bytes> saves{encode_save(sample_save(), kPrp, kP),
                                 "OWL PRP 12 127 100 50 00000000000000ff 2 7\n" + residue,
                                 "OWL LL 13 N=1*2^127-1 k=100 time=3.250000\n" + residue};
  EXPECT_GT(fuzz(saves, 20'000,
                 [](const Bytes& bytes) {
                   return decode_save(bytes, kPrp, kP) || decode_save(bytes, kLl, kP);
                 }),
            0);
  EXPECT_GT(
      fuzz({kProofOpening + "POWER=1x2\nBASE=5\nNUMBER=M29/233\naaaabbbbccccdddd"}, 1000,
           [&](const Bytes& bytes) { return ProofFile{write("proof", bytes)}.last_value() != 0; }),
      0);
}

}  // namespace
}  // namespace lehmer
