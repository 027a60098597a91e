// A qemu-aarch64 plugin that watches the main thread between two trace marks. It works in the current folder:
//   with no argument    writes `blocks` (a line a block: address, then instruction words) and `path` (the blocks in
//                       the order they ran, as 32-bit line numbers; empty if there were too many)
//   with `caches=on`    reads `regions` and writes `traffic`, as cache.h has them
#include <cstring>
#include <fstream>
#include <memory>
#include <mutex>

#include "cache.h"

// Distributions do not package qemu's plugin header. Blocks and instructions are opaque.
extern "C" {
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, void*));
void qemu_plugin_register_vcpu_tb_exec_cb(void* block, void (*callback)(unsigned, void*), int flags, void* data);
void qemu_plugin_register_vcpu_mem_cb(void* instruction, void (*callback)(unsigned, uint32_t, uint64_t, void*),
                                      int flags, int directions, void* data);
size_t qemu_plugin_tb_n_insns(const void* block);
uint64_t qemu_plugin_tb_vaddr(const void* block);
void* qemu_plugin_tb_get_insn(const void* block, size_t index);
void* qemu_plugin_insn_haddr(const void* instruction);
unsigned qemu_plugin_mem_size_shift(uint32_t access);
int qemu_plugin_version = QEMU_PLUGIN_VERSION;
}

namespace bench {
namespace {

constexpr uint32_t kTraceMark = 0xd5032fff;  // hint #127
constexpr size_t kLongestPath = size_t{1} << 25;
constexpr int kNoRegisters = 0, kLoadsAndStores = 3;

struct Block {
  uint32_t number;
  uint64_t address;
  std::vector<uint32_t> words;
};

bool simulates_caches = false;
bool between_marks = false;
std::mutex blocks_mutex;
std::vector<std::unique_ptr<Block>> blocks;
std::vector<uint32_t> path;
std::unique_ptr<Traffic> traffic;

void write_trace() {
  const std::scoped_lock lock(blocks_mutex);
  std::ofstream out("blocks");
  for (const auto& block : blocks) {
    out << block->address;
    for (const uint32_t word : block->words) out << ' ' << word;
    out << '\n';
  }
  if (path.size() == kLongestPath) path.clear();
  std::ofstream("path", std::ios::binary).write(reinterpret_cast<char*>(path.data()), std::ssize(path) * 4);
  path.clear();
}

void on_mark(unsigned /*thread*/, void* /*data*/) {
  between_marks = !between_marks;
  if (!simulates_caches) {
    if (!between_marks) write_trace();
  } else if (between_marks) {
    std::ifstream regions("regions");
    traffic = std::make_unique<Traffic>(regions);
  } else {
    std::ofstream out("traffic");
    traffic->write(out);
  }
}

void on_block(unsigned thread, void* block) {
  if (thread == 0 && between_marks && path.size() < kLongestPath) path.push_back(static_cast<Block*>(block)->number);
}

void on_access(unsigned thread, uint32_t access, uint64_t address, void* /*data*/) {
  if (thread == 0 && between_marks) traffic->record(address, uint64_t{1} << qemu_plugin_mem_size_shift(access));
}

void on_translation(uint64_t /*id*/, void* translated) {
  const std::scoped_lock lock(blocks_mutex);
  Block& block = *blocks.emplace_back(std::make_unique<Block>());
  block.number = blocks.size() - 1;
  block.address = qemu_plugin_tb_vaddr(translated);
  block.words.resize(qemu_plugin_tb_n_insns(translated));
  for (size_t i = 0; i < block.words.size(); ++i) {
    void* const instruction = qemu_plugin_tb_get_insn(translated, i);
    if (const void* code = qemu_plugin_insn_haddr(instruction)) std::memcpy(&block.words[i], code, 4);
    if (simulates_caches) {
      qemu_plugin_register_vcpu_mem_cb(instruction, on_access, kNoRegisters, kLoadsAndStores, nullptr);
    }
  }
  if (std::ranges::count(block.words, kTraceMark) != 0) {
    qemu_plugin_register_vcpu_tb_exec_cb(translated, on_mark, kNoRegisters, nullptr);
  } else if (!simulates_caches) {
    qemu_plugin_register_vcpu_tb_exec_cb(translated, on_block, kNoRegisters, &block);
  }
}

}  // namespace
}  // namespace bench

extern "C" int qemu_plugin_install(uint64_t id, const void* /*info*/, int argument_count, char** /*arguments*/) {
  bench::simulates_caches = argument_count > 0;
  qemu_plugin_register_vcpu_tb_trans_cb(id, bench::on_translation);
  return 0;
}
