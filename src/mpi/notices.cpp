#include "mpi/notices.hpp"

#include <array>

#include "mpi/calls.hpp"
#include "mpi/collectives.hpp"

namespace runnel::detail {

void NoticeTransport::send(const Notice& notice, std::span<const int> addressees) {
  if (addressees.empty()) return;
  Sending& sending = sending_.emplace_back();
  Bytes& bytes = sending.bytes;
  const OperationCounts& counts = notice.counts;
  append_values<Notice::Header>(bytes, {&notice.header, 1});
  append_values<std::uint64_t>(bytes,
                               std::array{counts.all_reduces, counts.steps, counts.agreements});
  for (const auto& [plan, rounds] : counts.rounds) {
    append_values<std::uint64_t>(bytes, std::array{plan, rounds});
  }
  // A failed send is ignored: there is no other way to reach that rank, and the remaining ranks
  // must still get the notice.
  for (const int rank : addressees) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (MPI_Issend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, tag, ranks_,
                   &request) == MPI_SUCCESS) {
      sending.requests.push_back(request);
    }
  }
}

std::optional<Notice> NoticeTransport::receive() {
  int found = 0;
  MPI_Status status;
  check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, ranks_, &found, &status), "MPI_Iprobe");
  if (found == 0) return std::nullopt;
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  Bytes bytes(size);
  check_mpi(
      MPI_Recv(bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, tag, ranks_, MPI_STATUS_IGNORE),
      "MPI_Recv");
  const std::span<const std::byte> all = bytes;
  const auto numbers = values_of<std::uint64_t>(all.subspan(sizeof(Notice::Header)));
  Notice notice{values_of<Notice::Header>(all.first(sizeof(Notice::Header)))[0],
                {numbers[0], numbers[1], numbers[2]},
                status.MPI_SOURCE};
  for (std::size_t at = 3; at < numbers.size(); at += 2) {
    notice.counts.rounds[numbers[at]] = numbers[at + 1];
  }
  return notice;
}

bool NoticeTransport::is_delivered() {
  while (!sending_.empty() && have_ended(sending_.front().requests)) sending_.pop_front();
  return sending_.empty();
}

}  // namespace runnel::detail
