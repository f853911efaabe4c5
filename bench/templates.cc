// Standard containers, streams and regular expressions: deep stacks, most of them inlined.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

static std::size_t index_words(int round)
{
	const std::regex entry("([a-z]+)_([0-9]+)=(0x[0-9a-f]+|none)");
	std::map<std::string, std::vector<long>> index;
	std::ostringstream out;

	for (int i = 0; i < 200; i++)
		out << "key_" << std::dec << (i * 7919 + round) % 97 << "=0x" << std::hex << i
		    << ' ';
	const std::string text = out.str();
	for (std::sregex_iterator match(text.begin(), text.end(), entry), end; match != end;
	     ++match)
		index[(*match)[2]].push_back(std::stol((*match)[3], nullptr, 16));
	for (auto &item : index)
		std::stable_sort(item.second.rbegin(), item.second.rend());
	return index.size();
}

int main(int argc, char **argv)
{
	std::size_t total = 0;

	for (long round = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1; round > 0; round--)
		total += index_words(static_cast<int>(round));
	return total == 0;
}
